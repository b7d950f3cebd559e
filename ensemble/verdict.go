package ensemble

// The labels of a verdict.
const (
	Human   = "human"
	AI      = "ai"
	Mixed   = "mixed"
	Abstain = "abstain"
)

// The reasons for an abstention.
const (
	TooShort            = "too_short"
	UnsupportedLanguage = "unsupported_language"
	// InvalidScores means that a member failed, as by overflowing in fp16. No
	// one is accused on such evidence.
	InvalidScores = "invalid_scores"
)

// Unknown is the generator's name when the evidence for any one is weak.
const Unknown = "unknown"

// Verdict is what Byline says about an article. Judge leaves ID, Model and
// Source to its caller.
type Verdict struct {
	ID     string `json:"id"`
	Label  string `json:"label"`
	Reason string `json:"reason,omitempty"`
	// AIProbability is nil in an abstention.
	AIProbability *float64 `json:"ai_probability,omitempty"`
	// Generator is nil unless the verdict is flagged.
	Generator *Generator `json:"generator,omitempty"`
	Segments  []Segment  `json:"segments,omitempty"`
	// Members holds each detection member's own, uncalibrated probability.
	Members map[string]float64 `json:"members,omitempty"`
	Evasion []string           `json:"evasion,omitempty"`
	Model   string             `json:"model"`
	Source  *Source            `json:"source,omitempty"`
}

// Flagged reports whether the verdict finds machine writing.
func (v Verdict) Flagged() bool { return v.Label == AI || v.Label == Mixed }

// Generator names the model behind a flagged article. Probability is that of
// the likeliest generator, also when it is too low to name it.
type Generator struct {
	Name        string  `json:"name"`
	Probability float64 `json:"probability"`
}

// Segment is a stretch of text by one kind of author, in code points.
type Segment struct {
	Start         int     `json:"start"`
	End           int     `json:"end"`
	AIProbability float64 `json:"ai_probability"`
}

// Source is the Kafka record that a verdict answers.
type Source struct {
	Topic     string `json:"topic"`
	Partition int    `json:"partition"`
	Offset    int64  `json:"offset"`
}
