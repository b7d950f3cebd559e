package evaluate

import (
	"fmt"
	"html/template"
	"image/color"
	"math"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"
)

var (
	blue  = color.RGBA{0x1f, 0x5f, 0xa8, 0xff}
	red   = color.RGBA{0xb4, 0x32, 0x28, 0xff}
	grey  = color.Gray{0xb0}
	faint = color.Gray{0xea}
)

// rocPlot draws the stack's curve over its members', and marks the bundle's
// threshold. The log axis spreads out the low rates, the only usable ones.
func rocPlot(cases []*Case, d Detection) (template.HTML, error) {
	decades := max(2, int(math.Ceil(math.Log10(float64(d.FalsePositives.Of)))))
	least := math.Pow10(-decades)
	p := newPlot("False positives", "Recall")
	var ticks []float64
	for i := range decades + 1 {
		ticks = append(ticks, math.Pow10(-i))
	}
	p.X.Scale, p.X.Tick.Marker = plot.LogScale{}, percentTicks(ticks...)

	for i, name := range memberNames(cases) {
		member := line(roc(cases, memberScore(name)).sample(decades), grey, 0.75)
		p.Add(member)
		if i == 0 {
			p.Legend.Add("members", member)
		}
	}
	stack := line(roc(cases, stackScore).sample(decades), blue, 2)
	shipped := dots(plotter.XYs{{X: max(least, *d.FalsePositives.Share), Y: *d.Recall.Share}}, red)
	p.Add(stack, shipped)
	p.Legend.Add("stack", stack)
	p.Legend.Add("the bundle's threshold", shipped)
	p.X.Min = least
	return svg(p)
}

// sample reads the curve at even steps of the log axis, so that the page's
// size does not grow with the cases.
func (c curve) sample(decades int) plotter.XYs {
	points := make(plotter.XYs, 301)
	for i := range points {
		x := math.Pow(10, float64(decades)*(float64(i)/float64(len(points)-1)-1))
		points[i] = plotter.XY{X: x, Y: c.recallAt(x)}
	}
	return points
}

func calibrationPlot(c *Calibration) (template.HTML, error) {
	p := newPlot("Predicted probability", "Observed share of machine articles")
	var points plotter.XYs
	for _, b := range c.Bins {
		points = append(points, plotter.XY{X: b.Predicted, Y: b.Observed})
	}
	ideal, observed := line(plotter.XYs{{}, {X: 1, Y: 1}}, grey, 1), line(points, blue, 2)
	ideal.Dashes = []vg.Length{4, 3}
	p.Add(ideal, observed, dots(points, blue))
	p.Legend.Add("ideal", ideal)
	p.Legend.Add("stack", observed)
	return svg(p)
}

func newPlot(x, y string) *plot.Plot {
	p := plot.New()
	p.X.Label.Text, p.Y.Label.Text = x, y
	p.Legend.TextStyle.Font.Variant, p.Legend.TextStyle.Font.Size = "Sans", 9
	p.Legend.YOffs, p.Legend.XOffs, p.Legend.Padding = 8, -16, 4
	for _, axis := range []*plot.Axis{&p.X, &p.Y} {
		axis.Min, axis.Max, axis.Tick.Marker = 0, 1, percentTicks(0, 0.2, 0.4, 0.6, 0.8, 1)
		axis.Label.TextStyle.Font.Variant, axis.Label.TextStyle.Font.Size = "Sans", 10
		axis.Tick.Label.Font.Variant, axis.Tick.Label.Font.Size = "Sans", 9
		axis.Color, axis.Tick.Color, axis.Tick.Length, axis.Label.Padding = grey, grey, 4, 4
	}
	grid := plotter.NewGrid()
	grid.Horizontal.Color, grid.Vertical.Color = faint, faint
	p.Add(grid)
	return p
}

func percentTicks(values ...float64) plot.ConstantTicks {
	ticks := make(plot.ConstantTicks, len(values))
	for i, v := range values {
		ticks[i] = plot.Tick{Value: v, Label: fmt.Sprintf("%.3g%%", 100*v)}
	}
	return ticks
}

func line(points plotter.XYs, c color.Color, width vg.Length) *plotter.Line {
	return &plotter.Line{XYs: points, LineStyle: draw.LineStyle{Color: c, Width: width}}
}

func dots(points plotter.XYs, c color.Color) *plotter.Scatter {
	return &plotter.Scatter{XYs: points, GlyphStyle: draw.GlyphStyle{Color: c, Radius: 3.5, Shape: draw.CircleGlyph{}}}
}

// svg renders a plot for use inside a page. No text of a user's enters a plot,
// so it needs no escaping.
func svg(p *plot.Plot) (template.HTML, error) {
	canvas := vgsvg.New(360, 270)
	p.Draw(draw.New(canvas))
	var out strings.Builder
	if _, err := canvas.WriteTo(&out); err != nil {
		return "", fmt.Errorf("drawing a plot: %w", err)
	}
	_, element, _ := strings.Cut(out.String(), "<svg")
	// Few machines have the font that gonum names.
	return template.HTML("<svg" + strings.ReplaceAll(element, "font-family:Liberation Sans", "font-family:Liberation Sans,Arial,sans-serif")), nil
}
