// Package layers lists the layers of the catalogue.
package layers

import (
	"github.com/ibdoctor/ibdoctor/internal/logs/catalog"
	"github.com/ibdoctor/ibdoctor/internal/logs/catalog/jobs"
	"github.com/ibdoctor/ibdoctor/internal/logs/catalog/kernel"
	"github.com/ibdoctor/ibdoctor/internal/logs/catalog/mlx"
	"github.com/ibdoctor/ibdoctor/internal/logs/catalog/mlx4"
	"github.com/ibdoctor/ibdoctor/internal/logs/catalog/mlx5"
	"github.com/ibdoctor/ibdoctor/internal/logs/catalog/storage"
	"github.com/ibdoctor/ibdoctor/internal/logs/catalog/tools"
)

// All is in the order of matching. The first entry that matches a line wins, so specific layers come before general ones.
var All = []*catalog.Layer{
	&kernel.Boot, &kernel.PCIe, &kernel.IOMMU, &kernel.Modules, &kernel.Modprobe, &kernel.Openibd, &kernel.Traces,
	&mlx4.Layer, &mlx5.Layer, &mlx4.Mthca, &mlx.Common, &mlx4.Fallback, &mlx5.Fallback, &kernel.OtherHCAs,
	&kernel.IPoIB, &kernel.IBCore, &kernel.Unprefixed,
	&storage.Block, &storage.Lustre, &storage.GPFS, &jobs.OOMKiller, &jobs.GPUDriver,
	&tools.OpenSM, &tools.Diags, &tools.Ibstat, &tools.Ibqueryerrors, &tools.Ibdiagnet, &tools.Mstflint,
	&jobs.NCCL, &jobs.PyTorch, &jobs.UCX, &jobs.Charm, &jobs.OpenMPI, &jobs.MVAPICH, &jobs.MPICH, &jobs.IntelMPI,
	&jobs.Slurm, &jobs.OtherSchedulers, &jobs.Perftest, &jobs.Libibverbs, &jobs.Runtimes,
}

// Entries yields every entry with its layer, in the order of matching.
func Entries(yield func(*catalog.Layer, *catalog.Entry) bool) {
	for _, l := range All {
		for i := range l.Entries {
			if !yield(l, &l.Entries[i]) {
				return
			}
		}
	}
}
