// A trial that failed, as one finding: the stage, the hosts at fault, and the decisive lines.
#include "trial/overview.hpp"

namespace cc::checks::trial {
namespace {

// The host that is at one end of every pair; both, where there is only one pair.
HostIds common_ends(const std::set<HostPair>& pairs) {
  if (pairs.empty()) return {};
  HostIds ends{pairs.begin()->first, pairs.begin()->second};
  sort_unique(ends);
  std::erase_if(ends, [&](HostId host) {
    return !all_in(pairs, [&](const HostPair& pair) { return pair.first == host || pair.second == host; });
  });
  return ends;
}

class Failure {
 public:
  explicit Failure(const Overview& overview)
      : overview_(overview),
        cluster_(overview.cluster),
        hung_(overview.course() == Course::stalled),
        stage_(overview.failed_stage()),
        collective_(failed_collective(overview)) {}

  Finding describe() {
    finding_.hosts = find_culprits();
    const bool everywhere =
        finding_.hosts.size() >= overview_.expected.size() && overview_.expected.size() > 1;
    if (everywhere && !ends_are_uncertain_) finding_.hosts = {head_id};
    finding_.spared.all =
        everywhere || finding_.hosts.empty() || (refused() && finding_.hosts == HostIds{head_id});
    const std::string where = everywhere ? " on all hosts" : finding_.spared.all ? "" : " on " + the_culprits;
    finding_.message = stage() + where;
    finding_.subject = name_of(stage_);
    describe_waits(overview_, finding_);
    quote_ranks();
    quote_launcher();
    if (const auto ended = overview_.on_head().launcher_status; ended && finding_.details.empty())
      finding_.evidence(text("the launcher ended with status {}, and gave no reason", *ended));
    if (hung_ && !overview_.waits_on_known_fault())
      finding_.evidence(text("nothing advanced on any host for {:.0f} s; --timeout sets that limit",
                             static_cast<double>(overview_.patience().count()) / 1000));
    finding_.fix = advice();
    if (!collective_.empty()) blame_collective_settings(overview_, finding_);
    if (refused() && overview_.line.cure.empty()) offer_other_mapping(overview_, finding_);
    blame_enclosure(overview_, finding_);
    if (hung_) blame_other_steps(overview_, finding_);
    return finding_;
  }

  std::string stage() const { return text("the trial launch {} {}", hung_ ? "hangs" : "fails", activity()); }

 private:
  bool refused() const { return overview_.started == 0 && !hung_; }

  bool has_wrong_size(const Rank& rank) const {
    return rank.has_left_init() &&
           rank.size != (rank.announced_size != 0 ? rank.announced_size : overview_.started);
  }

  std::string activity() const {
    if (!collective_.empty()) return "in " + collective_;
    switch (stage_) {
      case RankStage::starting: return refused() ? "before any rank starts" : "while starting the ranks";
      case RankStage::inspecting: return "while finding the program";
      case RankStage::loading: return "while loading the MPI library";
      case RankStage::initialising: return "in MPI_Init";
      default:
        return only_large_are_missing() ? "while exchanging large messages" : "while exchanging messages";
    }
  }

  bool only_large_are_missing() const {
    return !overview_.any_rank([](const Rank& rank) { return !rank.awaits_small.empty(); }) &&
           overview_.any_rank([](const Rank& rank) { return !rank.awaits_large.empty(); });
  }

  HostIds find_culprits() {
    if (HostIds ends = hung_ ? ends_of_unanswered_connections() : HostIds{}; !ends.empty()) return ends;
    if (stage_ == RankStage::starting) return hosts_that_did_not_start();
    const HostIds failed =
        overview_.hosts_with([&](const Rank& rank) { return rank.has_failed() && rank.stage == stage_; });
    // Ranks also fail because a peer has, so a rank that crashed is blamed before a rank that gave up.
    const HostIds crashed =
        overview_.hosts_with([&](const Rank& rank) { return rank.stage == stage_ && rank.crashed == true; });
    if (stage_ == RankStage::exchanging && crashed.empty())
      if (HostIds ends = ends_of_missing_messages(); !ends.empty() || hung_) return ends;
    if (!failed.empty()) return crashed.empty() || stage_ < RankStage::initialising ? failed : crashed;
    if (HostIds named = hosts_named_by_launcher(); !named.empty() && !hung_) return named;
    // Ranks wait for each other in MPI_Init, so being there is no sign of guilt.
    if (stage_ == RankStage::initialising) return {};
    return hung_ ? overview_.hosts_with([&](const Rank& rank) { return rank.stage == stage_; }) : HostIds{};
  }

  HostIds ends_of_unanswered_connections() {
    std::set<HostPair> pairs;
    for (const auto& [host, seen] : overview_.progress) {
      for (const IpAddress address : seen->unanswered) {
        if (finding_.details.empty())
          finding_.evidence(
              text("a connection from {} to {} gets no answer", cluster_.name(host), address.to_text()));
        if (const HostIds owners = overview_.owners_of(address); owners.size() == 1)
          pairs.insert({host, owners.front()});
      }
    }
    return blame_ends(pairs);
  }

  HostIds ends_of_missing_messages() {
    const std::set<HostPair> pairs = overview_.pairs_that_lack_messages();
    // A launcher that aborts cuts off messages that would have arrived.
    if (!hung_ && overview_.on_head().launcher_status) return {};
    if (!pairs.empty())
      finding_.evidence(
          text("messages are missing between {} and {}{}", cluster_.name(pairs.begin()->first),
               cluster_.name(pairs.begin()->second),
               pairs.size() > 1 ? text(", and {}", count_of(pairs.size() - 1, "more pair")) : ""));
    return blame_ends(pairs);
  }

  HostIds blame_ends(const std::set<HostPair>& pairs) {
    HostIds ends = common_ends(pairs);
    ends_are_uncertain_ = ends.size() > 1;
    return ends;
  }

  // The head's name is in many of the launcher's lines, as their author.
  HostIds hosts_named_by_launcher() const {
    const std::set<std::string> words = first_labels_in(overview_.on_head().launcher_lines);
    HostIds named;
    for (const HostId host : overview_.hosts)
      if (host != head_id && cluster_.is_reached(host) &&
          (words.contains(first_label(cluster_.name(host))) ||
           words.contains(first_label(cluster_.machine(host).hostname))))
        named.push_back(host);
    return named;
  }

  HostIds hosts_that_did_not_start() const {
    const auto has_ranks = [&](HostId host) { return overview_.has_ranks(host); };
    HostIds named = without(hosts_named_by_launcher(), has_ranks);
    if (!named.empty()) return named;
    // Where a site's script puts the ranks is not known.
    if (cluster_.job.launch.launcher_is_unknown) return refused() ? HostIds{head_id} : HostIds{};
    HostIds without_ranks = without(overview_.expected, has_ranks);
    // After an abort, the slower hosts have no ranks either.
    if (overview_.started > 0) return hung_ || without_ranks.size() == 1 ? without_ranks : HostIds{};
    if (!hung_) return {head_id};
    return without(overview_.expected,
                   [&](HostId host) { return overview_.progress.at(host)->processes > 0; });
  }

  // The first rank that has something to say, at a culprit if possible.
  void quote_ranks() {
    HostIds hosts = finding_.hosts;
    append(hosts, overview_.hosts);
    for (const HostId host : hosts) {
      if (!overview_.progress.contains(host)) continue;
      for (const Rank& rank : overview_.progress.at(host)->ranks) {
        if (!rank.has_failed() && rank.said.empty() && !has_wrong_size(rank)) continue;
        finding_.detail(
            cluster_.name(host),
            has_wrong_size(rank)
                ? text("the launcher started {} ranks, and MPI counts {}: each would run as a job of its own",
                       std::max(rank.announced_size, overview_.started), rank.size)
                : rank.error.plain());
        for (const auto& line : rank.said) finding_.detail(cluster_.name(host), line);
        return;
      }
    }
  }

  void quote_launcher() {
    std::set<std::string> harmless;
    for (const auto& line : cluster_.trial.inquiry.harmless_lines) harmless.insert(gist_of(line));
    for (const auto& line : overview_.on_head().launcher_lines)
      if (!harmless.contains(gist_of(line))) finding_.detail("launcher", line);
  }

  std::string advice() const {
    if (overview_.any_rank([&](const Rank& rank) { return has_wrong_size(rank); }))
      return "start the program with the launcher of the MPI that it was built with";
    if (refused() && finding_.spared.all && !overview_.on_head().launcher_lines.empty())
      return "correct the option or setting that the launcher names";
    if (finding_.spared.all || cluster_.job.mode == Mode::local)
      return "look at the settings that all ranks get: options, variables and parameter files";
    return "compare its MPI installation, settings and rc files with those of a host that works, or leave it "
           "out";
  }

  const Overview& overview_;
  const Cluster& cluster_;
  bool hung_;
  RankStage stage_;
  std::string collective_;
  bool ends_are_uncertain_ = false;
  Finding finding_{"trial.failed", Severity::error, {}, ""};
};

}  // namespace

std::string describe_stage(const Overview& overview) { return Failure(overview).stage(); }
Finding describe_failure(const Overview& overview) { return Failure(overview).describe(); }

}  // namespace cc::checks::trial
