package weights

import "fmt"

// Layout is the shape of a model: an encoder whose lower layers are a trunk that
// all members share, and whose upper layers each member has a copy of. With the
// names below, it is all that the trainer and the exporter need to agree on.
type Layout struct {
	Hidden  int64   `json:"hidden"`
	Heads   int64   `json:"heads"`
	Epsilon float64 `json:"epsilon"`
	Shared  int     `json:"shared_layers"`
	Own     int     `json:"member_layers"`
}

// The embeddings. Positions start at 0 and include the first token type's vector.
const (
	Words         = "embeddings.words"
	Positions     = "embeddings.positions"
	EmbeddingNorm = "embeddings.norm"
)

// The blocks of a layer, which follow its name. Each has a Weight and a Bias.
const (
	Query         = ".query"
	Key           = ".key"
	Value         = ".value"
	Mix           = ".mix"
	AttentionNorm = ".attention_norm"
	Expand        = ".expand"
	Contract      = ".contract"
	OutputNorm    = ".output_norm"

	Weight = ".weight"
	Bias   = ".bias"
)

// TrunkLayer names the encoder's layer i.
func TrunkLayer(i int) string { return fmt.Sprintf("trunk.%d", i) }

// MemberLayer names the ith layer above the trunk in a member.
func MemberLayer(member string, i int) string { return fmt.Sprintf("member.%s.%d", member, i) }

// Classifier names a member's last linear layer.
func Classifier(member string) string { return "head." + member + ".classifier" }
