// Asking the dynamic loader what a program would load, as ldd does.
#pragma once

#include "lib/program/program.hpp"

namespace cc {

// Fills in the libraries of `binary.executable`, or why it cannot load. With `plug_in`, as if the
// program had opened that library too.
void ask_loader(Binary& binary, Millis limit, const std::string& plug_in = "");

}  // namespace cc
