// The C library that the helpers are linked against, and that is never loaded. Its functions have no symbol
// versions, so a helper asks for no new one. Using any other function is a link error.

// NOLINTBEGIN: these are the C library's names
extern "C" {
void __cxa_finalize() {}
void __errno_location() {}
void __libc_start_main() {}
void _exit() {}
void abort() {}
void access() {}
void calloc() {}
void clock_gettime() {}
void close() {}
void dlerror() {}
void dlopen() {}
void dlsym() {}
void dlvsym() {}
void dprintf() {}
void epoll_pwait() {}
void free() {}
void getenv() {}
void getpid() {}
void getsockopt() {}
void lseek() {}
void memcmp() {}
void memcpy() {}
void memmove() {}
void memset() {}
void mmap() {}
void nanosleep() {}
void ntohl() {}
void ntohs() {}
void open() {}
void ppoll() {}
void pread() {}
void read() {}
void strchr() {}
void strcmp() {}
void strerror() {}
void strlen() {}
void strstr() {}
void write() {}
void writev() {}
}
// NOLINTEND
