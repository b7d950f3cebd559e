package ensemble

import (
	"math"
	"strconv"

	"gonum.org/v1/gonum/floats"
)

func sigmoid(logit float64) float64 { return 1 / (1 + math.Exp(-logit)) }

// logSoftmax turns logits into log-probabilities, in place.
func logSoftmax(logits []float64) []float64 {
	floats.AddConst(-floats.LogSumExp(logits), logits)
	return logits
}

// probability turns a logit into the number that a verdict shows. It is never
// 0 or 1, and keeps six digits of its distance from the nearer one.
func probability(logit float64) float64 {
	// A float64 reaches 1 at a logit of 37. Slowing down beforehand keeps the
	// most certain articles in order.
	const knee = 20
	if excess := math.Abs(logit) - knee; excess > 0 {
		logit = math.Copysign(min(knee+math.Log1p(excess), 35), logit)
	}
	decimals := 5 - int(math.Floor(math.Log10(sigmoid(-math.Abs(logit)))))
	var buf [32]byte
	// What AppendFloat writes always parses.
	p, _ := strconv.ParseFloat(string(strconv.AppendFloat(buf[:0], sigmoid(logit), 'f', decimals, 64)), 64)
	return p
}
