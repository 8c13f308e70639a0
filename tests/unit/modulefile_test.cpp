#include "image/modulefiles.hpp"
#include "support.hpp"

using namespace cc;
using checks::image::parse_modulefile;

TEST_CASE("a modulefile in Tcl is followed through its variables") {
  const auto module = parse_modulefile("/m/openmpi4/4.1.6",
                                       "#%Module1.0\r\n"
                                       "set version 4.1.6\r\n"
                                       "setenv ROOT \"/sw/ompi-${version}\"\r\n"
                                       "#prepend-path PATH /old\r"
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

TEST_CASE("a command that is not followed leaves a modulefile not understood, and a help text does not") {
  for (const char* line : {"try_load('ucx')", "depends_on_any('a', 'b')", "load(atleast('ucx', '1.2'))",
                           "source_sh('bash', '/x.sh')", "for _, m in ipairs(t) do load(m) end"})
    CHECK_FALSE(parse_modulefile("/m/a/1.lua", line)->is_understood);
  for (const char* line : {"source /x.tcl", "module try-load ucx", "module load [lindex $x 0]"})
    CHECK_FALSE(parse_modulefile("/m/a/1", std::string("#%Module\n") + line)->is_understood);
  const auto module =
      parse_modulefile("/m/a/1",
                       "#%Module\nproc ModulesHelp { } {\n puts stderr {\nsource of it\n }\n}\n"
                       "module-whatis {Description:\n an MPI}\nconflict a\n"
                       "setenv HWLOC_COMPONENTS -gl\n")
          .value();
  CHECK((module.is_understood && module.is_certain));
  CHECK_EQ(module.assignments.at(0).value, "-gl");
}

TEST_CASE("a module is required only where no condition spares it") {
  const auto requirements = [](const std::string& code) {
    return parse_modulefile("/m/a/1", "#%Module\n" + code)->requirements;
  };
  CHECK_EQ(requirements("if { ![is-loaded ucx] } {\n module load ucx\n}\nprereq gcc intel\n"),
           std::vector<Strings>{{"ucx"}, {"gcc", "intel"}});
  CHECK(requirements("if { [file exists /dev/kfd] } {\n module load rocm\n}\n").empty());
  CHECK(requirements("prereq --optional cuda\n").empty());
}
