package config

import (
	"fmt"
	"os"
	"reflect"
	"regexp"
	"strings"

	"github.com/alecthomas/kong"
)

const envPrefix = "BYLINE_"

// Parse fills a kong grammar from args, then the environment, then the YAML file.
func Parse(grammar any, args []string, options ...kong.Option) (*kong.Context, error) {
	known := settingKinds()
	var file map[string]any
	resolve := kong.ResolverFunc(func(_ *kong.Context, _ *kong.Path, flag *kong.Flag) (any, error) {
		if value, set := os.LookupEnv(envName(flag.Name)); set && known[flag.Name] != reflect.Invalid {
			return value, nil
		}
		return file[flag.Name], nil
	})
	parser, err := kong.New(grammar, append(options, kong.Resolvers(resolve))...)
	if err != nil {
		return nil, err
	}
	// A first pass over args finds the file.
	traced, err := kong.Trace(parser, args)
	if err != nil {
		return nil, err
	}
	path := os.Getenv(envName("config"))
	for _, step := range traced.Path {
		if step.Flag != nil && step.Flag.Name == "help" {
			return parser.Parse(args) // help must work when the settings do not
		} else if step.Flag != nil && step.Flag.Name == "config" {
			path = fmt.Sprint(traced.FlagValue(step.Flag))
		}
	}
	if err := checkEnvironment(known); err != nil {
		return nil, err
	}
	if path != "" {
		if file, err = readFile(path, known); err != nil {
			return nil, fmt.Errorf("config file %s: %w", path, err)
		}
	}
	return parser.Parse(args)
}

// Defaults returns a group of settings as they are when nothing sets them.
func Defaults[Group any]() Group {
	var group Group
	if err := kong.ApplyDefaults(&group); err != nil {
		panic(err) // a mistake in a struct tag
	}
	return group
}

// settingKinds gives each setting's kind of value, and so reflect.Invalid for any other name.
func settingKinds() map[string]reflect.Kind {
	names := map[string]reflect.Kind{}
	for _, group := range groups {
		for field := range reflect.TypeOf(group).Fields() {
			names[field.Tag.Get("name")] = field.Type.Kind()
		}
	}
	return names
}

// settingName is the setting that a variable or key means, in any letter case and with _ or -.
func settingName(key string) string { return strings.ReplaceAll(strings.ToLower(key), "_", "-") }

func envName(setting string) string {
	return envPrefix + strings.ToUpper(strings.ReplaceAll(setting, "-", "_"))
}

// serviceLink matches what Kubernetes sets in every pod for a service whose name starts with "byline".
var serviceLink = regexp.MustCompile(`_(SERVICE_HOST|SERVICE_PORT(_.*)?|PORT(_\d+_.*)?)$`)

func checkEnvironment(known map[string]reflect.Kind) error {
	for _, pair := range os.Environ() {
		variable, _, _ := strings.Cut(pair, "=")
		key, ours := strings.CutPrefix(variable, envPrefix)
		name := settingName(key)
		if ours && !serviceLink.MatchString(variable) && (known[name] == reflect.Invalid || envName(name) != variable) {
			return fmt.Errorf("the variable %s is not a setting: --help lists them", variable)
		}
	}
	return nil
}
