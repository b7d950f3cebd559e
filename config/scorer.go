package config

import (
	"cmp"
	"time"
)

// Scorer says which bundle scores articles, and on what.
type Scorer struct {
	Model     string `name:"model" placeholder:"DIR" help:"Model bundle. Default: the shipped model."`
	Device    string `name:"device" default:"auto" enum:"auto,cpu,cuda" help:"Where to score: ${enum}. auto takes a GPU that works; cuda fails without one."`
	Precision string `name:"precision" default:"auto" enum:"auto,int8,fp16,fp32" help:"Which of the bundle's graphs to run: ${enum}. auto is int8 on a CPU and fp16 on a GPU."`
	Threads   int    `name:"threads" default:"0" help:"Windows scored at once on a CPU. 0 follows the cores and the container's CPU quota."`
	GPU       int    `name:"gpu" default:"0" help:"Index of the CUDA device."`
	// A larger budget uses the GPU better and needs more of its memory.
	BatchTokens int `name:"batch-tokens" default:"32768" help:"Most tokens, padding included, in one GPU batch."`
	// A longer wait fills batches at low load, and adds to every article's latency.
	BatchWait   time.Duration `name:"batch-wait" default:"3ms" help:"Longest that a window waits for its GPU batch to fill."`
	ONNXRuntime string        `name:"onnxruntime" placeholder:"FILE" help:"ONNX Runtime shared library. Default: the one installed beside the binary."`
}

// Validate checks the ranges.
func (s Scorer) Validate() error {
	return cmp.Or(
		within("threads", s.Threads, 0, 1024),
		within("gpu", s.GPU, 0, 1023),
		within("batch-tokens", s.BatchTokens, 512, 1<<22),
		within("batch-wait", s.BatchWait, 0, 10*time.Second),
	)
}
