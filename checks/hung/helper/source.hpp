// From an address to the line of the user's source, by the debugging information in the file itself.
#pragma once

#include <dwarf.h>
#include <elfutils/libdwfl.h>

#include <cstdlib>
#include <memory>
#include <string>
#include <string_view>

namespace cc::stacks {

struct SourceLine {
  std::string file;
  int line = 0;
  std::string inlined = {};  // the function that has the line, if that has no frame of its own
};

inline bool is_of_library(std::string_view file) {
  return file.starts_with("/usr/") || file.find("/include/c++/") != std::string_view::npos;
}

// Clang writes no index of the units' addresses, and elfutils before 0.191 does not search without one.
inline Dwarf_Die* unit_at(Dwfl_Module* module, Dwarf_Addr address, Dwarf_Addr& bias) {
  Dwarf_Die* unit = dwfl_module_addrdie(module, address, &bias);
  if (unit != nullptr && dwarf_haspc(unit, address - bias) > 0) return unit;
  for (unit = nullptr; (unit = dwfl_module_nextcu(module, unit, &bias)) != nullptr;)
    if (dwarf_haspc(unit, address - bias) > 0) break;
  return unit;
}

inline SourceLine call_site_of(Dwarf_Die* unit, Dwarf_Die* inlined) {
  Dwarf_Attribute attribute;
  Dwarf_Word file = 0;
  Dwarf_Word line = 0;
  Dwarf_Files* files = nullptr;
  dwarf_formudata(dwarf_attr(inlined, DW_AT_call_file, &attribute), &file);
  dwarf_formudata(dwarf_attr(inlined, DW_AT_call_line, &attribute), &line);
  const char* name =
      dwarf_getsrcfiles(unit, &files, nullptr) == 0 ? dwarf_filesrc(files, file, nullptr, nullptr) : nullptr;
  return {name == nullptr ? "" : name, static_cast<int>(line)};
}

inline std::string name_of(Dwarf_Die* function) {
  Dwarf_Attribute attribute;
  const char* name = dwarf_formstring(dwarf_attr_integrate(function, DW_AT_linkage_name, &attribute));
  if (name == nullptr) name = dwarf_diename(function);
  return name == nullptr ? "" : name;
}

// Code from a library's header stands for the line that calls it. The file is empty if there is no such line.
inline SourceLine source_line_at(Dwfl_Module* module, Dwarf_Addr address) {
  Dwarf_Addr bias = 0;
  Dwarf_Die* unit = unit_at(module, address, bias);
  Dwarf_Line* entry = unit == nullptr ? nullptr : dwarf_getsrc_die(unit, address - bias);
  const char* file = entry == nullptr ? nullptr : dwarf_linesrc(entry, nullptr, nullptr);
  if (file == nullptr) return {};
  SourceLine source{file};
  dwarf_lineno(entry, &source.line);
  // The first list has the scopes where the code was written, and the second those into which it was copied.
  Dwarf_Die* found = nullptr;
  if (dwarf_getscopes(unit, address - bias, &found) <= 0)
    return is_of_library(source.file) ? SourceLine{} : source;
  const std::unique_ptr<Dwarf_Die, decltype(&std::free)> innermost(found, &std::free);
  const int count = dwarf_getscopes_die(innermost.get(), &found);
  const std::unique_ptr<Dwarf_Die, decltype(&std::free)> scopes(count > 0 ? found : nullptr, &std::free);
  for (int index = 0; index < count; ++index) {
    Dwarf_Die* scope = scopes.get() + index;
    if (dwarf_tag(scope) != DW_TAG_inlined_subroutine) continue;
    if (!is_of_library(source.file)) return {source.file, source.line, name_of(scope)};
    source = call_site_of(unit, scope);
  }
  return is_of_library(source.file) ? SourceLine{} : source;
}

}  // namespace cc::stacks
