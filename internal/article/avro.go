package article

import (
	"encoding/hex"
	"encoding/json"
	"math"
	"math/big"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/google/uuid"
	"github.com/tidwall/gjson"
	"github.com/twmb/avro"

	"byline/config"
)

// avroSchema is a writer's schema.
type avroSchema struct {
	id    uint32
	codec *avro.Schema
	root  *avro.SchemaNode
	named map[string]*avro.SchemaNode // by full name
}

// parseAvroSchema lets pass the odd names and wrong defaults that registries do. A big-decimal stays
// as bytes: its scale comes from the record, and could make a few bytes a huge number.
func parseAvroSchema(types *avro.SchemaCache, source string) (*avro.Schema, error) {
	var tree any
	if err := json.Unmarshal([]byte(source), &tree); err != nil {
		return nil, err
	}
	dropDefaults(tree)
	lean, err := json.Marshal(tree)
	if err != nil {
		return nil, err
	}
	return types.Parse(string(lean), avro.WithLaxNames(nil), avro.CustomType{LogicalType: "big-decimal"})
}

// dropDefaults loses nothing: a body holds every field of its writer's schema.
func dropDefaults(tree any) {
	switch node := tree.(type) {
	case map[string]any:
		delete(node, "default")
		for _, child := range node {
			dropDefaults(child)
		}
	case []any:
		for _, child := range node {
			dropDefaults(child)
		}
	}
}

func newAvroSchema(id uint32, codec *avro.Schema) *avroSchema {
	s := &avroSchema{id: id, codec: codec, root: codec.Root(), named: map[string]*avro.SchemaNode{}}
	s.index(s.root)
	return s
}

func (s *avroSchema) index(node *avro.SchemaNode) {
	switch node.Type {
	case "record", "error", "enum", "fixed":
		s.named[fullName(node.Namespace, node.Name)] = node
		for i := range node.Fields {
			s.index(&node.Fields[i].Type)
		}
	case "array":
		s.index(node.Items)
	case "map":
		s.index(node.Values)
	case "union":
		for i := range node.Branches {
			s.index(&node.Branches[i])
		}
	}
}

func fullName(namespace, name string) string {
	if namespace == "" || strings.Contains(name, ".") {
		return strings.TrimPrefix(name, ".")
	}
	return namespace + "." + name
}

// parse turns a body into the JSON that says the same, so that one set of paths serves both.
func (s *avroSchema) parse(body []byte, limits config.Input) (Object, error) {
	if err := s.survey(body, limits); err != nil {
		return Object{}, err
	}
	var value any
	if _, err := s.codec.Decode(body, &value); err != nil {
		// The library's message may quote the body.
		return Object{}, errorf(CauseInvalidAvro, "the body holds a value that schema %d does not allow", s.id)
	}
	if _, ok := value.(map[string]any); !ok {
		return Object{}, errorf(CauseNoText, "the body is not an Avro record: schema %d is of type %s", s.id, s.root.Type)
	}
	encoded, err := json.Marshal(plain(value))
	if err != nil {
		return Object{}, errorf(CauseInvalidAvro, "the body holds a value of schema %d that JSON cannot", s.id)
	}
	return Object{gjson.ParseBytes(encoded)}, nil
}

// plain rewrites, in place, the values that JSON would refuse or disguise.
func plain(value any) any {
	switch v := value.(type) {
	case map[string]any:
		for key, item := range v {
			v[key] = plain(item)
		}
	case []any:
		for i, item := range v {
			v[i] = plain(item)
		}
	case []byte:
		return bytesAsJSON(v)
	case [16]byte:
		return uuid.UUID(v).String()
	case *big.Rat:
		digits, _ := v.FloatPrec()
		return json.Number(v.FloatString(digits))
	case time.Time:
		return v.Format(time.RFC3339Nano)
	case float32:
		return plain(float64(v))
	case float64:
		if math.IsNaN(v) || math.IsInf(v, 0) {
			return nil
		}
	}
	return value
}

// bytesAsJSON gives text as text. Anything else is binary: as a string it would lose bytes, so that
// two ids could become one, and as a string of digits it could pass for the article.
func bytesAsJSON(b []byte) any {
	if utf8.Valid(b) {
		return string(b)
	}
	return map[string]string{"hex": hex.EncodeToString(b)}
}
