// Package progress draws progress bars with an estimate of the time left: in
// place on a terminal, and as an occasional line in a log.
package progress

import (
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// Count is a bar over total items.
func Count(w io.Writer, description string, total int) *progressbar.ProgressBar {
	return newBar(w, description, int64(total), progressbar.OptionShowCount())
}

// Bytes is a bar that counts what is written to it. A total of -1 is unknown.
func Bytes(w io.Writer, description string, total int64) *progressbar.ProgressBar {
	return newBar(w, description, total, progressbar.OptionShowBytes(true))
}

func newBar(w io.Writer, description string, total int64, unit progressbar.Option) *progressbar.ProgressBar {
	every, end := 200*time.Millisecond, "\n"
	if file, ok := w.(*os.File); !ok || !term.IsTerminal(int(file.Fd())) {
		w, every, end = lines{w}, 30*time.Second, ""
	}
	return progressbar.NewOptions64(total, unit,
		progressbar.OptionSetWriter(w), progressbar.OptionSetDescription(description),
		progressbar.OptionThrottle(every), progressbar.OptionSetWidth(20),
		progressbar.OptionShowElapsedTimeOnFinish(),
		progressbar.OptionOnCompletion(func() { _, _ = io.WriteString(w, end) }))
}

// lines turns each redraw of a bar into a line.
type lines struct{ io.Writer }

func (l lines) Write(frame []byte) (int, error) {
	if line := strings.TrimSpace(string(frame)); line != "" {
		if _, err := fmt.Fprintln(l.Writer, line); err != nil {
			return 0, err
		}
	}
	return len(frame), nil
}
