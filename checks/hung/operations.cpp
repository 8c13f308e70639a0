#include "hung/host.hpp"

namespace cc::checks::hung {

Implementations operations() {
  return {implement(look, look_at_job), implement(read_output, read_launcher_output),
          implement(sample_stacks, sample_ranks)};
}

}  // namespace cc::checks::hung
