package explain

import "slices"

const (
	inMlx4   = "drivers/net/ethernet/mellanox/mlx4/"
	inMlx4IB = "drivers/infiniband/hw/mlx4/"
)

const mlx4Speaker = `\bmlx4_en: (?P<subject>[a-zA-Z][\w.-]*\d\w*):|\bmlx4_(?:core|en|ib)(?::? ` + pciAddress + `)?(?: [\w.-]+)?:(?: Port \d:)?|^(?P<body>)mlx4_\w+_\w+: |<mlx4_ib>|MCG WARNING:`

var mlx4 = layer{
	name: "mlx4", project: "Linux", kind: cardDriver,
	speaker: mlx4Speaker,
	prefix:  "mlx4_core 0000:03:00.0: ",
	entries: slices.Concat(mlx4Commands, mlx4Startup, mlx4Events, mlx4Virtual),
}

// mlx4Families is tried last of the drivers, since its patterns are wide.
var mlx4Families = layer{name: mlx4.name, project: mlx4.project, kind: cardDriver, speaker: mlx4Speaker, prefix: mlx4.prefix, entries: mlx4Interfaces}
