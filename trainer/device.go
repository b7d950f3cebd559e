package trainer

import (
	"errors"

	"golang.org/x/sys/cpu"

	"byline/config"
	"byline/trainer/internal/tensor"
)

// chooseDevice resolves --device and --compute.
func chooseDevice(cfg config.Train) (cuda bool, dtype tensor.DType, err error) {
	cuda = cfg.Device != "cpu" && tensor.HasCUDA()
	if cfg.Device == "cuda" && !cuda {
		return false, dtype, errors.New("--device cuda: libtorch finds no GPU; build with `make build LIBTORCH=DIR`, where DIR is a CUDA libtorch, or use --device cpu")
	}
	// Without the instructions for it, bf16 is emulated and slower than fp32.
	if cfg.Compute == "bf16" || cfg.Compute == "auto" && (cuda || cpu.X86.HasAVX512BF16) {
		return cuda, tensor.BFloat16, nil
	}
	return cuda, tensor.Float32, nil
}
