// Stands for code of the user's. It leaves a file as soon as it is started or loaded, also as an audit
// library.
#include <fcntl.h>

__attribute__((constructor)) static void mark(void) { creat("/home/mpi/ran", 0600); }

unsigned la_version(unsigned version) { return version; }

#ifdef PROGRAM
int main(void) { return 0; }
#endif
