package scorer

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"sync"

	ort "github.com/yalue/onnxruntime_go"
	"golang.org/x/sys/cpu"

	"byline/internal/bundle"
)

var loading sync.Mutex

// loadRuntime loads ONNX Runtime, which a process can do once.
func loadRuntime(library string) error {
	loading.Lock()
	defer loading.Unlock()
	if ort.IsInitialized() {
		return nil
	}
	// Otherwise the library reports to its makers. Its API for this comes too
	// late: by then it has stored a device id and queued an event.
	if err := os.Setenv("ORT_DISABLE_TELEMETRY", "1"); err != nil {
		return err
	}
	ort.SetSharedLibraryPath(library)
	// Errors reach the caller as values, so the runtime need not print them too.
	if err := ort.InitializeEnvironment(ort.WithLogLevelFatal()); err != nil {
		return fmt.Errorf("cannot load ONNX Runtime (%w): run `make build`, or point --onnxruntime at libonnxruntime.so 1.31 or later", err)
	}
	return nil
}

// session runs one of a bundle's graphs. It is safe for concurrent use.
type session struct {
	native  *ort.DynamicAdvancedSession
	batched bool
	widths  []int // logits in each output
}

// onCPU configures a session whose calls each use one core. That needs no
// padding or synchronisation, and is the fastest way to use many cores.
func onCPU(options *ort.SessionOptions) error {
	if cpu.X86.HasAVX512VNNI || cpu.X86.HasAVXVNNI {
		return nil
	}
	// Without VNNI, the fastest int8 kernel overflows 16 bits and scores wrongly.
	// This selects an exact one, at half the speed.
	return options.AddSessionConfigEntry("session.x64quantprecision", "1")
}

func onGPU(index int) func(*ort.SessionOptions) error {
	return func(options *ort.SessionOptions) error {
		cuda, err := ort.NewCUDAProviderOptions()
		if err != nil {
			return err
		}
		defer func() { _ = cuda.Destroy() }()
		if err := cuda.Update(map[string]string{"device_id": strconv.Itoa(index)}); err != nil {
			return err
		}
		return options.AppendExecutionProviderCUDA(cuda)
	}
}

func openSession(b *bundle.Bundle, precision bundle.Precision, device func(*ort.SessionOptions) error) (*session, error) {
	if !b.Has(precision.GraphFile()) {
		return nil, fmt.Errorf("the bundle has no %s graph: choose another --precision", precision)
	}
	options, err := ort.NewSessionOptions()
	if err != nil {
		return nil, err
	}
	defer func() { _ = options.Destroy() }()
	if err := errors.Join(options.SetIntraOpNumThreads(1), options.SetInterOpNumThreads(1), device(options)); err != nil {
		return nil, err
	}

	s := &session{batched: precision.Batched()}
	inputs := []string{bundle.InputIDs}
	if s.batched {
		inputs = append(inputs, bundle.InputLengths)
	}
	var outputs []string
	for _, member := range b.Members {
		if member.Kind == bundle.KindGraph {
			outputs, s.widths = append(outputs, member.Name), append(s.widths, member.Width())
		}
	}
	s.native, err = ort.NewDynamicAdvancedSession(b.Path(precision.GraphFile()), inputs, outputs, options)
	return s, err
}

func (s *session) close() error { return s.native.Destroy() }

// run returns the graph members' logits for each window.
func (s *session) run(windows [][]int64) ([][]float32, error) {
	var values []ort.Value
	defer func() {
		for _, value := range values {
			_ = value.Destroy()
		}
	}()
	batch, longest := len(windows), 0
	lengths := make([]int32, batch)
	for i, window := range windows {
		lengths[i], longest = int32(len(window)), max(longest, len(window))
	}
	ids := make([]int64, batch*longest) // any token serves as padding: the lengths hide it
	for i, window := range windows {
		copy(ids[i*longest:], window)
	}

	err := appendTensor(&values, ids, batch, longest)
	if s.batched {
		err = errors.Join(err, appendTensor(&values, lengths, batch))
	}
	inputs := len(values)
	outputs := make([][]float32, len(s.widths))
	for i, width := range s.widths {
		outputs[i] = make([]float32, batch*width)
		err = errors.Join(err, appendTensor(&values, outputs[i], batch, width))
	}
	if err == nil {
		err = s.native.Run(values[:inputs], values[inputs:])
	}
	if err != nil {
		return nil, fmt.Errorf("ONNX Runtime: %w", err)
	}

	logits := make([][]float32, batch)
	for i := range logits {
		for j, width := range s.widths {
			logits[i] = append(logits[i], outputs[j][i*width:][:width]...)
		}
	}
	return logits, nil
}

// appendTensor wraps data, without a copy.
func appendTensor[T ort.TensorData](values *[]ort.Value, data []T, dimensions ...int) error {
	shape := make(ort.Shape, len(dimensions))
	for i, d := range dimensions {
		shape[i] = int64(d)
	}
	tensor, err := ort.NewTensor(shape, data)
	if err == nil {
		*values = append(*values, tensor)
	}
	return err
}
