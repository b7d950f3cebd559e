// Package config declares every setting once. A setting's name is its flag, its
// key in the YAML file and, in capitals after BYLINE_, its variable.
package config

import (
	"cmp"
	"fmt"
)

// Common is the settings of every command.
type Common struct {
	Config    string `name:"config" placeholder:"FILE" help:"YAML file of settings. A flag beats a BYLINE_* variable, which beats this file."`
	LogLevel  string `name:"log-level" default:"info" enum:"debug,info,warn,error" help:"Least severe log lines to write: ${enum}."`
	LogFormat string `name:"log-format" default:"text" enum:"text,json" help:"Form of log lines: ${enum}."`
}

// Broker is the settings of the embedded broker.
type Broker struct {
	Listen string `name:"listen" default:"127.0.0.1:9092" help:"Address to listen on. The broker has no authentication and keeps records in memory."`
}

// Output is how results are printed.
type Output struct {
	JSON bool `name:"json" help:"Print JSON."`
}

// Eval is the settings of an evaluation.
type Eval struct {
	Report string `name:"report" placeholder:"FILE.html" help:"Also write a self-contained page with plots and the worst mistakes."`
	By     string `name:"by" placeholder:"COLUMN" help:"Also give the results for each value of this column."`
}

// Files is what a training run reads and writes.
type Files struct {
	Data       []string `name:"data" sep:"none" placeholder:"FILE" help:"Labelled articles: one or more JSONL, CSV, TSV or Parquet files, gzipped or not."`
	Out        string   `name:"out" required:"" placeholder:"DIR" help:"New folder for the bundle."`
	Checkpoint string   `name:"checkpoint" placeholder:"FILE" help:"Checkpoint to resume from and keep. Default: a file in --out, deleted at the end."`
}

// groups lists the settings of both programs, so that one file or environment can serve both.
var groups = []any{Common{}, Kafka{}, Replay{}, Input{}, Registry{}, Labels{}, Scorer{}, Stack{}, Train{}, Files{}, Broker{}, Output{}, Eval{}}

// within is written so that NaN fails.
func within[T cmp.Ordered](setting string, value, least, most T) error {
	if value >= least && value <= most {
		return nil
	}
	return fmt.Errorf("%s is %v: it must be from %v to %v", setting, value, least, most)
}
