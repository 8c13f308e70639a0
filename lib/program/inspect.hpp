// The steps of inspect_command that are in loader.cpp, python.cpp and scripts.cpp.
#pragma once

#include "lib/program/program.hpp"

namespace cc {

// Fills in the libraries of `binary.executable`, or why it cannot load. With `plug_in`, as if the
// program had opened that library too.
void ask_loader(Binary& binary, Millis limit, const std::string& plug_in = "");

bool is_python(const std::string& program);
// `binary` describes the interpreter, which is known to load. `arguments` follow the interpreter's name.
void inspect_python(const Strings& arguments, Millis limit, Binary& binary);
// For a shell, Rscript or julia: `bash -e job.sh` needs job.sh. Does nothing for any other command.
void locate_other_script(const Strings& command, Binary& binary);

}  // namespace cc
