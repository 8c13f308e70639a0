// What can be read from a program's bytes without running it.
#pragma once

#include "clustercheck/text.hpp"

namespace cc::checks::mpi {

bool is_elf(std::string_view content);
// The dynamic loader of a 64-bit ELF file, or the interpreter of a script; "" if it names none.
std::string interpreter_of(std::string_view content);
// Every string of the form 4.1.4 or 4.2.0rc1 that stands alone in it.
Strings version_strings(std::string_view content);

}  // namespace cc::checks::mpi
