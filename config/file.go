package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Format is the version of the YAML file, which may state it as "format: 1".
// A release reads every earlier one.
const Format = "1"

// readFile keeps values as they are written, so that each is parsed as its flag
// would be and YAML's own types cannot turn a group named 007 into 7.
func readFile(path string, known map[string]reflect.Kind) (map[string]any, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var nodes map[string]yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	var wrongType *yaml.TypeError
	if err := decoder.Decode(&nodes); errors.As(err, &wrongType) && !strings.Contains(err.Error(), "already defined") {
		// Here and below, the library's message would quote text that may be a secret.
		return nil, errors.New(`it must be lines of "setting: value"`)
	} else if err != nil && strings.Contains(err.Error(), "anchor") {
		return nil, errors.New("a value starts with * or &: put it in quotes")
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
		case known[name] == reflect.Invalid || name == "config":
			return nil, fmt.Errorf("line %d: %q is not a setting: --help lists them", node.Line, key)
		case repeated:
			return nil, fmt.Errorf("%s is set twice", name)
		default:
			if values[name], err = flagValue(&node, known[name]); err != nil {
				return nil, fmt.Errorf("line %d: %s %w", node.Line, key, err)
			}
		}
	}
	return values, nil
}

func flagValue(node *yaml.Node, kind reflect.Kind) (any, error) {
	var scalar string
	var items []string
	switch {
	case node.Style&yaml.TaggedStyle != 0 || node.Anchor != "" && node.Tag == "!!null":
		return nil, errors.New("starts with ! or &: put it in quotes")
	case node.Tag == "!!null":
		return nil, nil
	case node.Decode(&scalar) == nil:
		return scalar, nil
	case kind != reflect.Slice:
		return nil, errors.New("must be a single value: put it in quotes if it has brackets")
	case node.Decode(&items) != nil:
		return nil, errors.New("must be a value or a list of values")
	}
	list := make([]any, len(items))
	for i, item := range items {
		list[i] = item
	}
	return list, nil
}
