#include "mpi/modulefiles.hpp"
#include "support.hpp"

using namespace cc;
using checks::mpi::parse_modulefile;

TEST_CASE("a modulefile in Tcl is followed through its variables") {
  const auto module = parse_modulefile("/m/openmpi4/4.1.6",
                                       "#%Module1.0\r\n"
                                       "set version 4.1.6\r\n"
                                       "setenv ROOT \"/sw/ompi-${version}\"\r\n"
                                       "#prepend-path PATH /old\r\n"
                                       "prepend-path --delim \":\" PATH \\\r\n $::env(ROOT)/bin\r\n"
                                       "append-path\tLD_LIBRARY_PATH\t$env(ROOT)/lib:/sw/ucx/lib\r\n"
                                       "if { ![is-loaded hwloc] } { module load hwloc/2 }\r\n")
                          .value();
  CHECK_EQ(module.programs, Strings{"/sw/ompi-4.1.6/bin"});
  CHECK_EQ(module.libraries, Strings{"/sw/ompi-4.1.6/lib", "/sw/ucx/lib"});
  CHECK_EQ(module.loads, Strings{"hwloc/2"});
  CHECK((module.is_mpi && module.is_understood));
}

TEST_CASE("a modulefile in Lua is followed through its variables") {
  const auto module = parse_modulefile("/m/vendor/1.2.lua",
                                       "local root = pathJoin('/sw', myModuleFullName())\n"
                                       "-- prepend_path(\"PATH\", \"/old\")\n"
                                       "prepend_path{\"PATH\", root .. \"/bin\", priority=100}\n"
                                       "if not (isloaded(\"ucx\")) then load(\"ucx\") end\n"
                                       "family(\"MPI\")\n")
                          .value();
  CHECK_EQ(module.programs, Strings{"/sw/vendor/1.2/bin"});
  CHECK_EQ(module.loads, Strings{"ucx"});
  CHECK((module.is_mpi && module.is_understood));
}

TEST_CASE("what only running a modulefile would tell is not guessed") {
  for (const auto& [path, content] : Variables{
           {"/m/a/1", "#%Module\nset top [exec pwd]\nprepend-path PATH /x/$top/bin\n"},
           {"/m/b/1", "#%Module\nif {$x} {\n set top /a\n} else {\n set top /b\n}\nprepend-path PATH $top\n"},
           {"/m/a/1.lua",
            "--[[\nprepend_path('PATH', '/old')\n]]\nprepend_path('PATH', os.getenv('HOME') .. '/bin')\n"}}) {
    const auto module = parse_modulefile(path, content).value();
    CHECK((module.programs.empty() && !module.is_understood && !module.is_mpi));
  }
  CHECK_FALSE(parse_modulefile("/m/README", "prepend-path PATH /x\n"));
}
