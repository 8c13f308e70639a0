// Where the job's waits end, if that is outside MPI: at a pipe, a child, a rank's own threads, the reader of
// the output, or the scheduler.
#include "hung/wording.hpp"

namespace cc::checks::hung {
namespace {

using On = Sleep::On;

bool is_blocked_without_fault(const Seen& seen) {
  return seen.is_rank() && seen.standing() == Standing::blocked && seen.fault() == nullptr &&
         !seen.is_held_by_output && !seen.member.chain.links.empty();
}

bool is_on_fifo(const WaitChain& chain) {
  return chain.root().on == On::reading && chain.root().path.starts_with("/");
}

const char* code_for(const Seen& rank) {
  if (rank.sleeps_on(On::futex)) return "hung.threads";
  const auto is_on_pipe = [](const WaitChain::Link& link) {
    return link.sleep.on == On::reading || link.sleep.on == On::writing;
  };
  return any_in(rank.member.chain.links, is_on_pipe) ? "hung.pipe" : "hung.outside";
}

std::string fix_for(const Seen& rank) {
  const WaitChain& chain = rank.member.chain;
  if (rank.sleeps_on(On::futex))
    return "look in your program for locks that are taken twice or in different orders, or a thread that has "
           "ended early";
  if (chain.outlook == Outlook::with_rank)
    return "read a child's output before you wait for the child, and close the ends of a pipe that a process "
           "does not use";
  if (rank.launchers_link > 0 || (chain.root().on == On::reading && chain.root().is_standard_stream))
    return "give the launch its input with < FILE, or < /dev/null; most launchers pass it to rank 0 only";
  return "find out what should end that wait";
}

// Why the wait may yet end, or "".
std::string doubt_about(const JobView& view, const Seen& rank) {
  const WaitChain& chain = rank.member.chain;
  if (chain.outlook == Outlook::unknown && chain.root().is_long()) return "that sleep ends by itself";
  if (chain.outlook == Outlook::unknown)
    return chain.root().is_on_terminal() ? "somebody may yet type there"
                                         : "what it waits for cannot be seen, and may yet come";
  const bool only_lets_time_pass = all_in(chain.links, [](const WaitChain::Link& link) {
    return link.sleep.on == On::child || link.sleep.on == On::timer;
  });
  if (only_lets_time_pass) return "that sleep ends by itself";
  if (rank.has_stack() && !rank.stack->device.empty() && rank.sleeps_on(On::futex))
    return text("it uses {}, whose work cannot be seen, and may yet end the wait", rank.stack->device);
  if (rank.sleeps_on(On::futex) && (rank.has_lively_thread() || !rank.member.waits.empty()))
    return "one of its threads or children waits for input, which may yet come";
  if (is_on_fifo(chain)) return "another process may yet open that FIFO, and write";
  if (chain.outlook == Outlook::never) return "";
  if (!view.can_no_rank_advance() || view.has_open_wait() || !rank.has_stack() || rank.has_lively_thread())
    return "another rank or thread may yet end the wait";
  return "";
}

// While other ranks may be at work, a rank may well wait for its input or its child.
bool is_worth_a_word(const JobView& view, const Seen& rank) {
  const WaitChain& chain = rank.member.chain;
  const bool needs_itself = chain.outlook == Outlook::with_rank && chain.rank == rank.member.id &&
                            !view.shows_progress() && !is_on_fifo(chain);
  return view.can_no_rank_advance() || needs_itself ||
         (chain.outlook == Outlook::never && chain.links.size() > 1);
}

std::string predicate_of_block(const JobView& view, const Seen& rank) {
  const auto answer =
      std::ranges::find_if(rank.member.waits, [](const Wait& wait) { return wait.what != Awaited::timer; });
  const bool has_server = answer != rank.member.waits.end() && answer->id == rank.member.id;
  return (has_server ? predicate_of_wait(view, *answer) : describe_sleep(rank.member.chain.own())) +
         place_of(rank);
}

}  // namespace

void judge_blocked_ranks(const JobView& view, Findings& findings) {
  std::map<std::tuple<std::string, std::string, std::string>, Alike> alike;  // by code, predicate and doubt
  for (const Seen& seen : view.members)
    if (is_blocked_without_fault(seen) && is_worth_a_word(view, seen) && !view.is_a_witness(seen))
      alike[{code_for(seen), predicate_of_block(view, seen), doubt_about(view, seen)}].push_back(&seen);
  const bool has_cause =
      any_in(findings.list, [](const Finding& one) { return one.severity == Severity::error; });
  for (const auto& [key, group] : alike) {
    const auto& [code, predicate, doubt] = key;
    if (has_cause && !doubt.empty()) continue;
    const Seen& first = *group.front();
    Finding& finding =
        findings.add(code, Severity::error, hosts_of(group), sentence_about(view, group, predicate));
    describe_chain(view, first, finding);
    if (first.sleeps_on(On::futex)) finding.evidence("all its threads wait, and none for a set time");
    if (view.can_no_rank_advance() && std::ssize(group) < view.ranks)
      finding.evidence("no other rank can advance either");
    finding.fix = fix_for(first);
    if (first.has_stack()) note_source(*first.stack, finding);
    if (!doubt.empty()) finding.lower_to_warning(doubt);
    finding.spared.all = true;
  }
}

void judge_output(const JobView& view, Findings& findings) {
  const WaitChain& reader = view.output.reader;
  if (reader.links.empty()) return;
  Finding& finding =
      findings.add("hung.output", Severity::error, {},
                   text("the output of {} goes to a pipe that is full, and nobody reads it", view.job.name));
  for (std::size_t index = 1; index < reader.links.size(); ++index)
    finding.detail(index == 1 ? "reader" : "then", describe_link(view, reader.links[index], head_id));
  Alike held;
  for (const Seen& seen : view.members)
    if (seen.is_held_by_output) held.push_back(&seen);
  if (!held.empty())
    finding.detail("effect",
                   text("the output of {} piles up or waits, so the job cannot finish", subject_of(held)));
  finding.fix = "let the reader go on, or send the job's output to a file";
  if (reader.outlook != Outlook::never) finding.lower_to_warning("the reader may yet go on");
  finding.spared.all = true;
}

// A script may start many steps at once, and count on the scheduler to take them in turn.
void judge_step(const JobView& view, Findings& findings) {
  const StepQueue& queue = view.job.queue;
  if (!queue.is_waiting || view.ranks > 0) return;
  Finding& finding =
      findings.add("hung.step-waits", queue.waits_for_ever() ? Severity::error : Severity::warning, {},
                   text("{} waits {}", view.job.name,
                        queue.waits_for_ever()
                            ? "for ever: it was started inside a step, which holds the CPUs that it needs"
                            : "until other steps of this job have ended"));
  const Steps& steps = steps_of(view.cluster.job);
  describe_queue(steps, queue, finding);
  finding.settings.clear();
  finding.fix = text("add {} to that {}\nor {}", steps.overlap_option, view.job.name, finding.fix);
}

}  // namespace cc::checks::hung
