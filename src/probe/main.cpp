#include <unistd.h>

#include "probe/server.hpp"

int main(int argc, char** argv) {
  const cc::Strings arguments(argv, argv + argc);
  if (arguments.size() == 4 && arguments[1] == "--serve")
    return cc::serve(arguments[2], arguments[3], cc::host_operations());
  cc::write_all(STDERR_FILENO, "This program is started by clustercheck; see its --probe option.\n");
  return 2;
}
