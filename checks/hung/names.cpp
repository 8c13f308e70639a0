// From a function's name in the program's symbols to its name in the source.
#include <cxxabi.h>

#include "hung/wording.hpp"

namespace cc::checks::hung {
namespace {

// Leaves out the return type, the parameters, and the arguments of templates.
std::string name_in_cpp(const std::string& symbol) {
  int status = 0;
  const std::unique_ptr<char, decltype(&std::free)> decoded(
      abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, &status), &std::free);
  if (!decoded) return symbol;
  const std::string whole = replace_all(decoded.get(), "(anonymous namespace)::", "");
  std::string name;
  int depth = 0;
  for (std::size_t at = 0; at < whole.size(); ++at) {
    if (depth == 0 && name.ends_with("operator"))
      return name + whole.substr(at, whole.find('(', at + 1) - at);
    const char letter = whole[at];
    if (depth == 0 && letter == '(') break;
    depth += letter == '<' || letter == '[' ? 1 : 0;
    if (depth == 0) name += letter;
    depth -= letter == '>' || letter == ']' ? 1 : 0;
    if (name.ends_with(' ')) name.clear();
  }
  return name;
}

// gfortran writes __halo_MOD_exchange, Intel halo_mp_exchange_, and Flang _QMhaloPexchange. All of them write
// exchange_ outside a module.
std::string name_in_fortran(std::string symbol) {
  if (one_of(symbol, {"MAIN__", "MAIN_", "_QQmain"})) return "the main program";
  if (symbol.starts_with("__") && contains(symbol, "_MOD_"))
    return replace_all(symbol.substr(2), "_MOD_", "::");
  if (symbol.starts_with("_QM") && contains(symbol, "P")) return replace_all(symbol.substr(3), "P", "::");
  if (symbol.starts_with("_QP")) return symbol.substr(3);
  if (symbol.starts_with('_') || !symbol.ends_with('_') || symbol != lower(symbol)) return symbol;
  symbol.pop_back();
  return replace_all(symbol, "_mp_", "::");
}

}  // namespace

std::string readable_name(const std::string& symbol) {
  constexpr std::size_t longest = 80;
  // A compiler names its variants of a function as in solve.constprop.0. A file's name may stand in for a
  // function.
  const std::string variant = after(symbol, ".");
  const bool is_a_variant =
      starts_with_any(variant, {"constprop", "isra", "part", "cold", "lto_priv", "_omp_fn", "llvm"}) ||
      to_integer(variant);
  const std::string name = is_a_variant ? before(symbol, ".") : symbol;
  return shorten(name.starts_with("_Z") ? name_in_cpp(name) : name_in_fortran(name), longest);
}

}  // namespace cc::checks::hung
