package dashboard_test

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/pgtest"
)

// chromium starts one browser for all tests, when the first needs it.
var chromium = sync.OnceValues(func() (context.Context, error) {
	program, err := exec.LookPath("chromium")
	if err != nil {
		return nil, err
	}
	// Its sandbox cannot start as root or in most containers; it sees only the tests' own pages.
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(program), chromedp.NoSandbox,
		// The rest only saves work: an emulated GPU, spinners, and pages of Chromium's own in every window.
		chromedp.DisableGPU, chromedp.Flag("disable-software-rasterizer", true), chromedp.Flag("force-prefers-reduced-motion", true),
		chromedp.Flag("disable-features", "Translate,WebUIOmniboxPopup,WebUIOmniboxAimPopup,WebUIOmniboxFullPopup,InitialWebUI,WebUIReloadButton,PreloadTopChromeWebUI,SpareRendererForSitePerProcess,RenderDocument,BackForwardCache"))
	allocator, stop := chromedp.NewExecAllocator(context.Background(), options...)
	browser, _ := chromedp.NewContext(allocator)
	stopChromium = stop
	return browser, chromedp.Do(browser)
})

var stopChromium = func() {}

func TestMain(m *testing.M) {
	flag.Parse()
	testkit.Parallel(8) // These mostly wait for a page to refresh itself.
	code := pgtest.Main(m)
	stopChromium()
	os.Exit(code)
}

// timeLimit bounds one step, far above what any needs.
const timeLimit = 90 * time.Second

// tab is a window with cookies of its own. Whatever reaches its console fails the test, unless the test expects it.
type tab struct {
	t    *testing.T
	ctx  context.Context
	site string

	mu       sync.Mutex
	expected []string
}

func newTab(t *testing.T, site string) *tab {
	t.Helper()
	testkit.SkipIfShort(t, "it drives a browser")
	browser, err := chromium()
	if err != nil {
		testkit.Lacks(t, "chromium", err)
	}
	ctx, closeTab := chromedp.NewContext(browser, chromedp.WithNewBrowserContext(), chromedp.WithNewWindow(true))
	// Chromium drops a connection that it is opening when the host gains an interface, as it does with each container of another test.
	b := &tab{t: t, ctx: ctx, site: site, expected: []string{"ERR_NETWORK_CHANGED"}}
	if err := chromedp.Do(ctx, chromedp.EmulateViewport(1280, 800)); err != nil {
		t.Fatal(err)
	}
	messages := chromedp.Console(ctx)
	var reading sync.WaitGroup
	reading.Go(func() {
		for m, err := range messages {
			if err == nil && m.Type != "debug" && !b.expects(m.Text) {
				t.Errorf("in the console: %s", m)
			}
		}
	})
	t.Cleanup(func() { closeTab(); reading.Wait() })
	return b
}

// expect allows console messages with this text. A browser logs every refused request.
func (b *tab) expect(text string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.expected = append(b.expected, text)
}

func (b *tab) expects(message string) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.ContainsFunc(b.expected, func(text string) bool { return strings.Contains(message, text) })
}

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, timeLimit)
	defer cancel()
	if err := chromedp.Do(ctx, steps...); err != nil {
		b.t.Fatal(err)
	}
}

func (b *tab) open(path string) {
	b.t.Helper()
	testkit.Eventually(b.t, func() error {
		ctx, cancel := context.WithTimeout(b.ctx, timeLimit)
		defer cancel()
		return chromedp.Do(ctx, chromedp.Navigate(b.site+path))
	})
}

func (b *tab) press(keys string) { b.t.Helper(); b.do(chromedp.KeyEvent(keys)) }

func (b *tab) eval(script string) string {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+script+")"))
	if err != nil {
		b.t.Fatalf("%s: %v", script, err)
	}
	return value
}

// until waits for an expression's value to pass a check. It holds on through a change of page.
func (b *tab) until(script, want string, check func(got, want string) bool) {
	b.t.Helper()
	testkit.Eventually(b.t, func() error {
		got, err := chromedp.Run(b.ctx, chromedp.Evaluate[string](`document.readyState == "complete" ? String(`+script+`) : null.loading`))
		if err == nil && !check(got, want) {
			err = fmt.Errorf("%s is %q, against %q", script, got, want)
		}
		return err
	})
}

func (b *tab) holds(script string) {
	b.t.Helper()
	b.until(script, "true", equal)
}

func find(selector string) string { return fmt.Sprintf("document.querySelector(%q)", selector) }

func textOf(selector string) string {
	return find(selector) + `.textContent.replace(/\s+/g, " ")`
}

func (b *tab) sees(selector, text string) {
	b.t.Helper()
	b.until(textOf(selector), text, strings.Contains)
}

func (b *tab) seesNo(selector, text string) {
	b.t.Helper()
	b.until(textOf(selector), text, func(got, want string) bool { return !strings.Contains(got, want) })
}

// click uses the mouse, on the first visible match with the given text.
func (b *tab) click(selector, text string) {
	b.t.Helper()
	target := fmt.Sprintf("[...document.querySelectorAll(%q)].find(e => e.checkVisibility() && e.textContent.includes(%q))", selector, text)
	b.holds("Boolean(" + target + ")")
	var x, y float64
	middle := b.eval(`(e => { e.scrollIntoView({block: "nearest"}); const r = e.getBoundingClientRect(); return (r.x + r.width/2) + " " + (r.y + r.height/2) })(` + target + `)`)
	testkit.Must(fmt.Sscan(middle, &x, &y))
	b.do(chromedp.MouseClickXY(x, y))
}

// fill types over what a field holds.
func (b *tab) fill(selector, text string) {
	b.t.Helper()
	b.click(selector, "")
	b.eval(find(selector) + ".select()")
	b.press(text)
}

func (b *tab) signIn(token string) {
	b.t.Helper()
	b.fill("#token", token+"\r")
	b.sees("header.top", "Sign out")
}

// pin marks the document, so that stillPinned can tell whether it was ever loaded again.
func (b *tab) pin() { b.t.Helper(); b.eval("window.pinned = true") }

func (b *tab) stillPinned() {
	b.t.Helper()
	if b.eval("window.pinned") != "true" {
		b.t.Error("the page was reloaded")
	}
}

// tabTo presses Tab until a button with the given text has the focus.
func (b *tab) tabTo(text string) {
	b.t.Helper()
	for range 50 {
		b.press(kb.Tab)
		if strings.Contains(b.eval(`document.activeElement.matches("button") && document.activeElement.textContent`), text) {
			return
		}
	}
	b.t.Fatalf("Tab never reaches %q", text)
}

func equal(got, want string) bool { return got == want }
