package coder

import "syscall"

// plain is any command that reads its task and prints its answer. Only its exit code tells of a failure.
var plain = Tool{StopSignal: syscall.SIGTERM, invoke: func(Options) Invocation { return Invocation{} }}
