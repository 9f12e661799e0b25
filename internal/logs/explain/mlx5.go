package explain

import "slices"

const (
	inMlx5   = "drivers/net/ethernet/mellanox/mlx5/core/"
	inMlx5IB = "drivers/infiniband/hw/mlx5/"

	// mlx5Origin is the function, line and process that begin each of its warnings and errors.
	mlx5Origin = `\w+:(?:\d+:)?\(pid \d+\)`
)

const mlx5Speaker = `\bmlx5_(?:core|ib)(?:\.sf)?(?::? ` + pciAddress + `(?: [\w.-]+| \(unnamed net_device\))?| (?P<subject>[\w.-]+)(?: [\w.-]+)?)?(?: \(un\w+\))?:|` +
	`infiniband (?P<subject>[\w.-]+): (?P<body>)` + mlx5Origin + `|\b(?P<subject>mlx5_\w*\d):(?P<body>)` + mlx5Origin + `|(?P<body>)\b` + mlx5Origin

var mlx5 = layer{
	name: "mlx5", project: "Linux", kind: cardDriver,
	speaker: mlx5Speaker,
	prefix:  "mlx5_core 0000:3b:00.0: ",
	entries: slices.Concat(mlx5Health, mlx5Commands, mlx5Startup, mlx5Ports, mlx5Queues),
}

// mlx5Families is tried last of the drivers, since its patterns are wide.
var mlx5Families = layer{name: mlx5.name, project: mlx5.project, kind: cardDriver, speaker: mlx5Speaker, prefix: mlx5.prefix, entries: mlx5Features}
