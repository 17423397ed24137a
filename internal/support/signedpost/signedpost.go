// Package signedpost owns one call of Standard Webhooks: signing a message, posting it, and naming
// what went wrong. It knows nothing of what the message says, or of trying again.
package signedpost

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
)

// Only a reply's status and headers count. A little of its body is read, and thrown away, so that the connection can be used again.
const (
	maxReplyBytes = 64 << 10
	bodyTimeout   = 100 * time.Millisecond
)

// NewSecret makes a key to sign with, in the standard's form.
func NewSecret() string {
	key := make([]byte, 32)
	rand.Read(key)
	return "whsec_" + base64.StdEncoding.EncodeToString(key)
}

// Message is a JSON body for a receiver. Its ID stays the same however often it is posted.
type Message struct {
	URL, Secret, ID string
	Body            []byte
}

// Result is how a call went.
type Result struct {
	Status int // It is 0 if no reply came.
	// Failure is "" if the receiver took the message. It holds nothing of the URL past its host, and nothing that the receiver wrote.
	Failure    string
	Unanswered bool // The call timed out, or was cancelled.
	RetryAfter time.Duration
}

// Client posts messages.
type Client struct {
	// transport is used with no http.Client, which would follow redirects, and put the whole URL in its errors.
	transport *http.Transport
	userAgent string
	timeout   time.Duration
}

// New makes a client whose calls last no longer than timeout. It uses the proxy that the environment names.
func New(userAgent string, timeout time.Duration) *Client {
	transport := &http.Transport{
		Proxy: http.ProxyFromEnvironment, DialContext: (&net.Dialer{Timeout: timeout}).DialContext, TLSHandshakeTimeout: timeout,
		IdleConnTimeout: 30 * time.Second, MaxResponseHeaderBytes: maxReplyBytes, DisableCompression: true,
	}
	return &Client{transport: transport, userAgent: userAgent, timeout: timeout}
}

// Close closes the connections that are kept for further calls.
func (c *Client) Close() { c.transport.CloseIdleConnections() }

// Post makes one call. Only a status from 200 to 299 is a success.
func (c *Client) Post(ctx context.Context, m Message) Result {
	call, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	request, err := c.sign(call, m)
	if err != nil {
		return Result{Failure: "its URL or its secret cannot be used"}
	}
	reply, err := c.transport.RoundTrip(request)
	switch {
	case err != nil && ctx.Err() != nil:
		return Result{Failure: "the receiver had not answered when the controller stopped", Unanswered: true}
	case err != nil && (call.Err() != nil || isTimeout(err)):
		return Result{Failure: fmt.Sprintf("the receiver did not answer within %s", c.timeout), Unanswered: true}
	case err != nil:
		return Result{Failure: describe(err)}
	}
	defer reply.Body.Close()
	defer time.AfterFunc(bodyTimeout, cancel).Stop()
	_, _ = io.CopyN(io.Discard, reply.Body, maxReplyBytes) // The status has decided already.
	return resultOf(reply)
}

func (c *Client) sign(ctx context.Context, m Message) (*http.Request, error) {
	signer, err := standardwebhooks.NewWebhook(m.Secret)
	if err != nil {
		return nil, err
	}
	now := time.Now()
	signature, err := signer.Sign(m.ID, now, m.Body)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, m.URL, bytes.NewReader(m.Body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", c.userAgent)
	request.Header.Set(standardwebhooks.HeaderWebhookID, m.ID)
	request.Header.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	request.Header.Set(standardwebhooks.HeaderWebhookSignature, signature)
	if user := request.URL.User; user != nil {
		password, _ := user.Password()
		request.SetBasicAuth(user.Username(), password)
	}
	return request, nil
}

func resultOf(reply *http.Response) Result {
	result := Result{Status: reply.StatusCode}
	if reply.StatusCode/100 == 2 {
		return result
	}
	result.Failure = strings.TrimSpace(fmt.Sprintf("the receiver answered %d %s", reply.StatusCode, http.StatusText(reply.StatusCode)))
	if reply.StatusCode/100 == 3 {
		result.Failure += ", and redirects are not followed"
	}
	wait := reply.Header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(wait, 10, 32); err == nil {
		result.RetryAfter = time.Duration(seconds) * time.Second
	} else if at, err := http.ParseTime(wait); err == nil {
		result.RetryAfter = max(0, time.Until(at))
	}
	return result
}

func isTimeout(err error) bool {
	failed, ok := errors.AsType[net.Error](err)
	return ok && failed.Timeout()
}

// describe passes on only the errors that are known to quote nothing of a reply.
func describe(err error) string {
	if failed, ok := errors.AsType[*net.DNSError](err); ok {
		return "the receiver's host cannot be looked up: " + failed.Err
	}
	if failed, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fmt.Sprintf("the receiver's certificate is not trusted: %.200s", failed.Err)
	}
	if _, ok := errors.AsType[tls.RecordHeaderError](err); ok {
		return "the receiver does not speak TLS, although its URL starts with https://"
	}
	if failed, ok := errors.AsType[*net.OpError](err); ok {
		return "the receiver cannot be reached: " + failed.Err.Error()
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return "the receiver closed the connection without an answer"
	}
	return "the receiver gave no answer that can be read as HTTP"
}
