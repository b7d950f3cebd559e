package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"regexp"
	"strings"

	"github.com/alecthomas/kong"
	"go.yaml.in/yaml/v3"
)

// Format is the version of the YAML file, which may state it as "format: 1".
// A release reads every earlier one.
const Format = "1"

const envPrefix = "BYLINE_"

// Parse fills a kong grammar from args, then the environment, then the YAML file.
func Parse(grammar any, args []string, options ...kong.Option) (*kong.Context, error) {
	known := settingNames()
	if err := checkEnvironment(known); err != nil {
		return nil, err
	}
	var file map[string]any
	resolve := kong.ResolverFunc(func(_ *kong.Context, _ *kong.Path, flag *kong.Flag) (any, error) {
		if value, set := os.LookupEnv(envName(flag.Name)); set && known[flag.Name] {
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
		if step.Flag != nil && step.Flag.Name == "config" {
			path = fmt.Sprint(traced.FlagValue(step.Flag))
		}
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

func settingNames() map[string]bool {
	names := map[string]bool{}
	for _, group := range groups {
		for field := range reflect.TypeOf(group).Fields() {
			names[field.Tag.Get("name")] = true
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

func checkEnvironment(known map[string]bool) error {
	for _, pair := range os.Environ() {
		variable, _, _ := strings.Cut(pair, "=")
		key, ours := strings.CutPrefix(variable, envPrefix)
		name := settingName(key)
		if ours && !serviceLink.MatchString(variable) && (!known[name] || envName(name) != variable) {
			return fmt.Errorf("the variable %s is not a setting: --help lists them", variable)
		}
	}
	return nil
}

// readFile keeps values as they are written, so that each is parsed as its flag
// would be and YAML's own types cannot turn a group named 007 into 7.
func readFile(path string, known map[string]bool) (map[string]any, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var nodes map[string]yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	var wrongType *yaml.TypeError
	if err := decoder.Decode(&nodes); errors.As(err, &wrongType) && !strings.Contains(err.Error(), "already defined") {
		// The library's message would quote the text, which may be a secret.
		return nil, errors.New(`it must be lines of "setting: value"`)
	} else if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	var more any
	if err := decoder.Decode(&more); more != nil || err != nil && !errors.Is(err, io.EOF) {
		return nil, errors.New("it holds more than one YAML document")
	}

	values := map[string]any{}
	for key, node := range nodes {
		name := settingName(key)
		_, repeated := values[name]
		switch {
		case name == "format" && node.Value != Format:
			return nil, fmt.Errorf("its format is %s and this release reads %s: upgrade Byline", node.Value, Format)
		case name == "format":
		case !known[name] || name == "config":
			return nil, fmt.Errorf("line %d: %q is not a setting: --help lists them", node.Line, key)
		case repeated:
			return nil, fmt.Errorf("%s is set twice", name)
		default:
			if values[name], err = flagValue(&node); err != nil {
				return nil, fmt.Errorf("line %d: %s must be a value or a list of values", node.Line, key)
			}
		}
	}
	return values, nil
}

func flagValue(node *yaml.Node) (any, error) {
	if node.Tag == "!!null" {
		return nil, nil
	}
	var scalar string
	if node.Decode(&scalar) == nil {
		return scalar, nil
	}
	var items []string
	err := node.Decode(&items)
	list := make([]any, len(items))
	for i, item := range items {
		list[i] = item
	}
	return list, err
}
