// Package trainer turns labelled articles into a model bundle: EAGLE members on
// a shared trunk, trained with gotch and exported to ONNX, and their stack.
package trainer

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"iter"
	"runtime"
	"strings"

	"golang.org/x/sync/errgroup"

	"byline/config"
	"byline/ensemble"
	"byline/internal/bundle"
	"byline/internal/corpus"
	"byline/internal/install"
	"byline/internal/window"
	"byline/trainer/internal/backbone"
	"byline/trainer/internal/export"
	"byline/trainer/internal/progress"
	"byline/trainer/internal/tensor"
	"byline/trainer/internal/thesaurus"
)

// Job is one training run.
type Job struct {
	config.Train
	Stack config.Stack
	Rows  iter.Seq2[corpus.Row, error]
	// Out is the bundle's folder. It gets a manifest only when the run succeeds.
	Out string
	// Checkpoint is a file to resume from and keep. Without one, a file in
	// Out serves, and is deleted at the end.
	Checkpoint string
	Log        io.Writer
}

// run is a Job under way.
type run struct {
	config.Train
	stack      config.Stack
	log        io.Writer
	data       *dataset
	members    []member
	backbone   *backbone.Backbone
	tokenizer  *window.Tokenizer
	checkpoint checkpoint
}

// Pull downloads a backbone, unless it is a folder or cached, and returns its folder.
func Pull(ctx context.Context, name string, log io.Writer) (string, error) {
	return backbone.NewHub(log).Resolve(ctx, name)
}

// Fit trains a bundle. If ctx ends during training it saves a checkpoint, which
// the same Job resumes from.
func Fit(ctx context.Context, job Job) (*bundle.Bundle, error) {
	out, err := claim(job.Out, job.Checkpoint)
	if err != nil {
		return nil, err
	}
	defer out.tidy()

	r := &run{Train: job.Train, stack: job.Stack, log: job.Log}
	if err := r.prepare(ctx, job.Rows, out.checkpoint); err != nil {
		return nil, err
	}
	defer r.tokenizer.Close()
	trained, probe, err := r.trainMembers(ctx)
	if err != nil {
		return nil, err
	}
	b := &bundle.Bundle{Dir: out.staging}
	if err := r.assemble(ctx, b, trained, probe); err != nil {
		return nil, err
	}
	if err := out.publish(b); err != nil {
		return nil, err
	}
	return bundle.Open(job.Out)
}

func (r *run) prepare(ctx context.Context, rows iter.Seq2[corpus.Row, error], checkpointPath string) (err error) {
	if r.data, err = readDataset(ctx, rows, r.HeldOut, r.Seed); err != nil {
		return err
	}
	r.printf("%s", r.data)
	if err := ensemble.Enough(r.data.examples(), r.stack); err != nil {
		return fmt.Errorf("too little data for the stack: %w", err)
	}
	if r.members, err = planMembers(r.data, r.Train); err != nil {
		return err
	}
	r.Steps = cmp.Or(r.Steps, max(200, 2*len(r.data.train)/r.Batch))
	if r.checkpoint, err = newCheckpoint(checkpointPath, r.Train, r.data.digest); err != nil {
		return err
	}
	dir, err := Pull(ctx, r.Backbone, r.log)
	if err != nil {
		return err
	}
	if r.backbone, err = backbone.Load(dir); err != nil {
		return err
	}
	r.tokenizer, err = window.NewTokenizer(r.backbone.Tokenizer)
	return err
}

// trainMembers also returns the logits that libtorch gives for the reference texts.
func (r *run) trainMembers(ctx context.Context) (trained export.Model, probe [][]float32, err error) {
	layout, initial, err := initialWeights(r.backbone, r.members, r.Train)
	if err != nil {
		return trained, nil, err
	}
	r.backbone.Weights = nil // the layers that were not kept can go
	state, done, err := r.checkpoint.load(initial)
	if err != nil {
		return trained, nil, err
	}
	cuda, dtype, err := chooseDevice(r.Train)
	if err != nil {
		return trained, nil, err
	}
	var draw *sampler
	if done < r.Steps {
		if draw, err = r.newSampler(ctx); err != nil {
			return trained, nil, err
		}
	}
	trained.Layout = layout
	for _, m := range r.members {
		trained.Members = append(trained.Members, m.Name)
	}
	r.printf("Members: %s", strings.Join(trained.Members, ", "))

	err = tensor.Run(cuda, func(s *tensor.Session) error {
		m := newModel(s, layout, state, dtype)
		if done < r.Steps {
			r.printf("Training in %s on %s, from step %d of %d.", dtype, map[bool]string{true: "the GPU", false: "the CPU"}[cuda], done, r.Steps)
			if err := r.train(ctx, m, draw, done); err != nil {
				return err
			}
		}
		trained.Weights = download(m.params)
		probe, err = r.probe(m)
		return err
	})
	return trained, probe, err
}

func (r *run) newSampler(ctx context.Context) (*sampler, error) {
	synonyms, err := thesaurus.Load(cmp.Or(r.Thesaurus, install.WordNet()))
	if err != nil {
		return nil, err
	}
	entries := make([]entry, len(r.data.train))
	err = r.each(ctx, "Tokenising", len(entries), func(i int) error {
		tokens, err := r.tokenizer.Encode(r.data.train[i].Text)
		entries[i] = entry{&r.data.train[i], len(tokens.IDs)}
		return err
	})
	if err != nil {
		return nil, err
	}
	return newSampler(entries, r.tokenizer, r.Window, synonyms, r.SynonymRate), nil
}

// each calls fn for 0 to n-1 on every core, under a progress bar.
func (r *run) each(ctx context.Context, description string, n int, fn func(i int) error) error {
	bar := progress.Count(r.log, description, n)
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i := 0; i < n && running.Err() == nil; i++ {
		group.Go(func() error {
			defer bar.Add(1) //nolint:errcheck // a bar that cannot be drawn is no reason to stop
			return fn(i)
		})
	}
	err := group.Wait()
	return cmp.Or(context.Cause(ctx), err)
}

func (r *run) printf(format string, args ...any) { _, _ = fmt.Fprintf(r.log, format+"\n", args...) }
