#include "launchers/line/launch_line.hpp"
#include "lib/process/invocation.hpp"
#include "lib/program/inspect.hpp"
#include "support.hpp"

using namespace cc;

namespace {

ContainerCall call_of(const std::string& words) { return read_container_call(split(words)).value(); }

std::string changed(const std::string& words, const RuntimeChange& change) {
  return join(with_runtime_change(split(words), change), " ");
}

LaunchLine line_naming(const std::string& line, const Strings& names) {
  LaunchContext context{[](const std::string& word) { return word.starts_with("./"); }, {}};
  context.named_programs = names;
  return parse_launch_line(split(line), {.kind = "openmpi4"}, context);
}

std::string script_named_by(const std::string& command) {
  Binary binary;
  locate_other_script(split(command), binary);
  return binary.name;
}

}  // namespace

TEST_CASE("containers: the image and the command are found behind the options") {
  for (const char* words :
       {"apptainer exec ./a.sif app -v", "singularity -s exec -eB /x --env=A=b --nv ./a.sif app -v",
        "/opt/bin/apptainer exec -B/x -o layer:ro ./a.sif app -v", "ch-run -b /x ./a.sif -- app -v",
        "ch-run ./a.sif --set-env -j -- app -v", "ch-run -- ./a.sif app -v",
        "bwrap --ro-bind ./a.sif / --setenv A -b app -v", "bwrap --bind ./a.sif / -- app -v"}) {
    const ContainerCall call = call_of(words);
    CHECK_MESSAGE(
        text("{}|{}|{}", call.objection, call.image, join(call.command(), " ")) == "|./a.sif|app -v", words);
  }
}

TEST_CASE("containers: whatever is not known to be harmless meets an objection") {
  for (const char* words : {"apptainer",
                            "apptainer exec",
                            "apptainer exec a.sif",
                            "apptainer exec -B",
                            "apptainer run a.sif app",
                            "apptainer shell a.sif",
                            "apptainer exec -ew a.sif app",
                            "apptainer exec -x a.sif app",
                            "apptainer exec --new a.sif app",
                            "apptainer exec oras://a app",
                            "apptainer exec docker-archive:a.tar app",
                            "apptainer exec -o a:ro,b a.sif app",
                            "apptainer exec -B d.img:/d:image-src=/ a.sif app",
                            "apptainer exec -W work a.sif app",
                            "apptainer exec --env A=b,LD_PRELOAD=./x.so a.sif app",
                            "ch-run ./a app -in x",
                            "ch-run --join-tag=x ./a -- app",
                            "ch-run ./a -w -- app",
                            "bwrap --args 3 app",
                            "bwrap --bind / / --chmod 0 /home app"})
    CHECK_MESSAGE(!call_of(words).objection.empty(), words);
}

TEST_CASE("containers: a change touches only the runtime's own options") {
  CHECK(changed("nice apptainer exec -e a.sif app -e", {{"--cleanenv"}, {}}) ==
        "nice apptainer exec a.sif app -e");
  CHECK(changed("apptainer exec -feB /x a.sif app", {{"--cleanenv"}, {"--sharens"}}) ==
        "apptainer exec --fakeroot --bind /x --sharens a.sif app");
  CHECK(changed("apptainer -s exec a.sif app", {{}, {"--sharens"}}) ==
        "apptainer -s exec --sharens a.sif app");
  CHECK(changed("ch-run ./a -u 0 -t -- app", {{"--uid"}, {"-j"}}) == "ch-run ./a -t -j -- app");
  CHECK(changed("./app --cleanenv", {{"--cleanenv"}, {"-x"}}) == "./app --cleanenv");
}

TEST_CASE("enclosure: --program divides a command at the program, or at its interpreter") {
  const auto parts = [](const std::string& command, const std::string& name) {
    const Enclosure enclosure = line_naming("mpirun -n 2 " + command, {name}).enclosures.at(0);
    return join(enclosure.opening, " ") + "|" + join(enclosure.command, " ");
  };
  CHECK(parts("./bind.sh -v ./app in", "./app") == "./bind.sh -v|./app in");
  CHECK(parts("./bind.sh python3 -u -m mpi4py a.py in", "a.py") == "./bind.sh|python3 -u -m mpi4py a.py in");
  CHECK(parts("./bind.sh python3 -m cProfile -o out a.py", "a.py") ==
        "./bind.sh|python3 -m cProfile -o out a.py");
  CHECK(parts("python3 -u bind.py a.py", "a.py") == "python3 -u bind.py|a.py");
  CHECK(parts("python3 bind.py ./app", "./app") == "python3 bind.py|./app");
  CHECK(parts("./app ./app", "./app") == "|");
  CHECK(parts("./bind.sh ./app", "./other") == "|");
}

TEST_CASE("enclosure: behind an unusual container, the program's assignments are hidden too") {
  Launch launch = line_naming("mpirun apptainer exec --writable a.sif ./app dsn=hunter2", {}).launch;
  hide_confidential_values(launch);
  CHECK(launch.argv.back() == "dsn=HIDDEN");
}

TEST_CASE("scripts: those of R and Julia are found only where the options leave no doubt") {
  CHECK(script_named_by("Rscript --vanilla --default-packages=a job.R in") == "job.R");
  CHECK(script_named_by("Rscript -e 1 in").empty());
  CHECK(script_named_by("julia +1.10 --project -t 4 -O2 --check-bounds=no job.jl in") == "job.jl");
  for (const char* command :
       {"julia -e 1 in", "julia --eval=1 in", "julia -m Solver in", "julia --new value job.jl"})
    CHECK_MESSAGE(script_named_by(command).empty(), command);
}
