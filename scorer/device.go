package scorer

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"

	"byline/config"
	"byline/internal/bundle"
	"byline/internal/install"
)

// engine is a graph on a device, with the scheduling that suits the device.
type engine struct {
	scheduler
	session     *session
	description string
}

func (e *engine) close() error {
	e.scheduler.close()
	return e.session.close()
}

func openEngine(b *bundle.Bundle, cfg config.Scorer) (*engine, error) {
	library := cmp.Or(cfg.ONNXRuntime, install.ONNXRuntime())
	if err := loadRuntime(library); err != nil {
		return nil, err
	}
	switch {
	case cfg.Device == "cuda":
		return openGPU(b, cfg)
	case cfg.Device == "auto" && precision(cfg, bundle.FP16).Batched() && hasCUDAProvider(library):
		e, err := openGPU(b, cfg)
		if err == nil {
			return e, nil
		}
		slog.Warn("scoring on the CPU, though this is a CUDA build; --device cuda makes this an error", "cause", err)
	}
	return openCPU(b, cfg)
}

func hasCUDAProvider(library string) bool {
	_, err := os.Stat(filepath.Join(filepath.Dir(library), "libonnxruntime_providers_cuda.so"))
	return err == nil
}

func precision(cfg config.Scorer, auto bundle.Precision) bundle.Precision {
	if cfg.Precision == "auto" {
		return auto
	}
	return bundle.Precision(cfg.Precision)
}

func openCPU(b *bundle.Bundle, cfg config.Scorer) (*engine, error) {
	p := precision(cfg, bundle.Int8)
	s, err := openSession(b, p, onCPU)
	if err != nil {
		return nil, err
	}
	// GOMAXPROCS follows a container's quota, where ONNX Runtime would count the host's cores.
	cores := cmp.Or(cfg.Threads, runtime.GOMAXPROCS(0))
	return &engine{newPool(s.run, cores), s, fmt.Sprintf("cpu (%s, %d threads)", p, cores)}, nil
}

func openGPU(b *bundle.Bundle, cfg config.Scorer) (*engine, error) {
	p := precision(cfg, bundle.FP16)
	if !p.Batched() {
		return nil, errors.New("--precision int8 runs on a CPU only: use fp16 with --device cuda")
	}
	s, err := openSession(b, p, onGPU(cfg.GPU))
	if err != nil {
		return nil, fmt.Errorf("cannot use GPU %d (%w): build with `make build DEVICE=cuda`, and install the NVIDIA driver, CUDA 13 and cuDNN 9; or use --device cpu", cfg.GPU, err)
	}
	return &engine{newBatcher(s.run, cfg.BatchTokens, b.Window, cfg.BatchWait), s, fmt.Sprintf("cuda:%d (%s)", cfg.GPU, p)}, nil
}
