// Package cli is the start and end that both programs share.
package cli

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kong"

	"byline/config"
	"byline/internal/install"
)

// Streams is a command's standard input, output and error.
type Streams struct {
	In       io.Reader
	Out, Err io.Writer
}

// Root is embedded in each program's grammar.
type Root struct {
	config.Common
	Version kong.VersionFlag `help:"Print the version."`
}

// AfterApply sets up logging, once the settings are known.
func (r *Root) AfterApply(streams Streams) error {
	var level slog.Level
	if err := level.UnmarshalText([]byte(r.LogLevel)); err != nil {
		return err
	}
	options := &slog.HandlerOptions{Level: level}
	var handler slog.Handler = slog.NewTextHandler(streams.Err, options)
	if r.LogFormat == "json" {
		handler = slog.NewJSONHandler(streams.Err, options)
	}
	slog.SetDefault(slog.New(handler))
	return nil
}

// Program is a kong grammar whose commands have Run(context.Context, Streams) error.
type Program struct {
	Name, Description string
	Grammar           any
}

// Main runs the process's arguments and exits. The first SIGINT or SIGTERM ends
// the command's context, and a second ends the process.
func (p Program) Main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	os.Exit(p.Run(ctx, os.Args[1:], Streams{interruptible{ctx, os.Stdin}, os.Stdout, os.Stderr}))
}

// interruptible ends a read that is waiting on a terminal or a pipe when ctx ends.
type interruptible struct {
	ctx context.Context
	io.Reader
}

func (r interruptible) Read(p []byte) (int, error) {
	var n int
	buffer, done := make([]byte, len(p)), make(chan error, 1)
	go func() {
		var err error
		n, err = r.Reader.Read(buffer)
		done <- err
	}()
	select {
	case err := <-done:
		return copy(p, buffer[:n]), err
	case <-r.ctx.Done():
		return 0, context.Cause(r.ctx)
	}
}

// Run returns the exit status: 0, 1 if the command failed, or 2 for a bad setting.
func (p Program) Run(ctx context.Context, args []string, streams Streams) int {
	if len(args) == 0 {
		args = []string{"--help"}
	}
	status := 2
	parsed, err := config.Parse(p.Grammar, args,
		kong.Name(p.Name), kong.Description(p.Description), kong.Vars{"version": p.Name + " " + install.Version},
		kong.Writers(streams.Out, streams.Err), kong.Bind(streams), kong.BindTo(ctx, (*context.Context)(nil)))
	if err == nil {
		status, err = 1, parsed.Run()
	}
	if err == nil {
		return 0
	}
	if _, structured := slog.Default().Handler().(*slog.JSONHandler); structured {
		slog.Error(err.Error())
	} else {
		_, _ = fmt.Fprintf(streams.Err, "%s: %v\n", p.Name, err)
	}
	return status
}
