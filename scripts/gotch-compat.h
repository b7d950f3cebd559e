// gotch binds libtorch 2.1. Three operators, none of which Byline calls, have
// other signatures in current libtorch; this lets the bindings compile.
#if __has_include(<torch/torch.h>)
#include <torch/torch.h>

namespace torch {
template <class Result, class... Args> Result byline_unavailable(Args &&...) {
  throw std::runtime_error("this operator is not available through gotch with this libtorch");
}
} // namespace torch

#define _cslt_sparse_mm byline_unavailable<at::Tensor>
#define _scaled_mm byline_unavailable<std::tuple<at::Tensor, at::Tensor>>
#define _scaled_mm_out byline_unavailable<std::tuple<at::Tensor, at::Tensor>>
#endif
