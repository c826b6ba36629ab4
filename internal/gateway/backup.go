package gateway

import (
	"context"
	"io"

	"github.com/sdgate/sdgate/internal/backup"
)

// Backup writes the whole store to a file. It writes nothing unless it is ready to.
func (o *Operator) Backup(ctx context.Context, file io.Writer) error {
	store, err := o.current.readyStore()
	if err != nil {
		return err
	}
	err = backup.Write(ctx, file, o.conn, store, o.current.config())
	if err != nil {
		o.logger.Warn("a backup has failed", "error", err)
	} else {
		o.logger.Info("wrote a backup, as asked")
	}
	return err
}
