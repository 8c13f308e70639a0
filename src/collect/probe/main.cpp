#include <unistd.h>

#include "collect/probe/server.hpp"

int main(int argc, char** argv) {
  if (const auto status = cc::run_as_probe({argv + 1, argv + argc})) return *status;
  cc::write_all(STDOUT_FILENO, "This program is started by clustercheck; see its --probe option.\n");
  return 2;
}
