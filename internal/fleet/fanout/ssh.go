package fanout

import (
	"context"
	"io"
)

// The fan-out, the user and the connection method come from the engine's own configuration.

func runClush(ctx context.Context, job Job, output io.Writer) FailureReason {
	return runLabelled(ctx, job, output,
		"clush", "--hostfile=/dev/stdin", "--nostdin", "--color=never",
		"--option=maxrc=no", // so that its exit code is not that of a host
		"--connect_timeout="+seconds(job.Timeout/3), "--command_timeout="+seconds(job.Timeout),
	)
}

func runPdsh(ctx context.Context, job Job, output io.Writer) FailureReason {
	return runLabelled(ctx, job, output,
		"pdsh", "-w", "-",
		"-b", // one SIGINT ends it and its connections
		"-K", // labels keep their domain
		"-t", seconds(job.Timeout/3), "-u", seconds(job.Timeout),
	)
}

// runLabelled is for an engine that puts the host name on each line, and continues when a host fails.
func runLabelled(ctx context.Context, job Job, output io.Writer, args ...string) FailureReason {
	end := process{args: append(args, "--", job.Command), hosts: job.Hosts, stdout: output}.run(ctx)
	_, _ = output.Write(append([]byte("\n"), end.stderr...)) // if the reader has stopped, it reports its own error
	return func(string) string { return end.failure }
}
