// A Python command: its script, its imports and the MPI behind mpi4py.
#pragma once

#include "lib/program/program.hpp"

namespace cc {

bool is_python(const std::string& program);
// `binary` describes the interpreter, which loads. `arguments` follow its name.
void inspect_python(const Strings& arguments, Millis limit, Binary& binary);

}  // namespace cc
