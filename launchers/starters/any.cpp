// No launcher is known: what breaks every launcher is an error, and what breaks some a warning.
#include "starters/open_mpi/starter.hpp"

namespace cc::starters::any {
namespace {

class AnyStarter final : public Starter {
 public:
  explicit AnyStarter(const Job& job) : Starter(job, {}) {
    for (const char* name : {"openmpi4", "openmpi5", "mpich"}) known_.push_back(starter_kind(name).make(job));
  }

  std::string title() const override { return "any launcher"; }

  Severity grade(Hazard hazard) const override {
    // Whether shells must match depends on an installation, and there is none.
    if (hazard == Hazard::other_shell_family) return Severity::note;
    Severity mildest = Severity::error;
    Severity worst = Severity::note;
    for (const auto& starter : known_) {
      mildest = std::min(mildest, starter->grade(hazard));
      worst = std::max(worst, starter->grade(hazard));
    }
    return mildest == Severity::error ? mildest : std::min(worst, Severity::warning);
  }

  Reading reading(Syntax syntax) const override {
    const Reading open_mpi = known_.front()->reading(syntax);
    const Reading hydra = known_.back()->reading(syntax);
    if (open_mpi.consequence.empty() && hydra.consequence.empty()) return {};
    if (!open_mpi.consequence.empty() && !hydra.consequence.empty()) return {Severity::error, "fails on it"};
    const bool damage = syntax == Syntax::crlf || syntax == Syntax::unended_comment;
    const Starter& other = open_mpi.consequence.empty() ? *known_.front() : *known_.back();
    // A file that is cleanly in one launcher's dialect was presumably written for that one.
    const bool one_dialect = all_in(job_.hostfile.syntax_uses, [&](const SyntaxUse& use) {
      return other.reading(use.syntax).consequence.empty();
    });
    return {one_dialect && !damage ? Severity::note : Severity::warning,
            open_mpi.consequence.empty() ? "but Open MPI fails on it" : "but MPICH fails on it"};
  }

  std::string objection_to(const std::string& name) const override {
    return known_.front()->objection_to(name);
  }
  std::string hostfile_line(const Host& host) const override {
    const bool colons = any_in(job_.hostfile.syntax_uses,
                               [](const SyntaxUse& use) { return use.syntax == Syntax::colon_count; });
    return (colons ? known_.back() : known_.front())->hostfile_line(host);
  }

 private:
  std::vector<std::unique_ptr<Starter>> known_;
};

}  // namespace

std::vector<StarterKind> kinds() {
  Grammar grammar{.options = open_mpi::grammar(5).options};
  append(grammar.options, open_mpi::grammar(4).options);
  return {
      {.name = "none",
       .make = [](const Job& job) -> std::unique_ptr<Starter> { return std::make_unique<AnyStarter>(job); },
       .grammar = grammar,
       .setting_files = open_mpi_files}};
}

}  // namespace cc::starters::any
