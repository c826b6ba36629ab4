package worker

import "context"

// Action is something that an operator may ask of a worker.
type Action string

// The actions.
const (
	Retry   Action = "retry"
	GiveUp  Action = "give-up"
	Resync  Action = "resync"
	Confirm Action = "confirm" // a resync that may delete more than maxDelete
)

// Command is an action with its argument. It travels between replicas as JSON.
type Command struct {
	Action   Action `json:"order,omitempty"`
	Resource string `json:"resource,omitempty"` // to give up on
}

// ResyncCommand returns that for a resync, which may be a confirmed one.
func ResyncCommand(confirmed bool) Command {
	if confirmed {
		return Command{Action: Confirm}
	}
	return Command{Action: Resync}
}

// Send has a command carried out before the next round, which then starts at once.
func (l *Loop) Send(c Command) { l.interrupt(func() { l.commands = append(l.commands, c) }) }

// Stop has Run return once the round under way has ended.
func (l *Loop) Stop() { l.interrupt(func() { l.stopped = true }) }

func (l *Loop) interrupt(change func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	change()
	if len(l.wake) == 0 {
		l.wake <- struct{}{}
	}
}

func (l *Loop) isStopped() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.stopped
}

// doCommands leaves a command that fails first in line.
func (l *Loop) doCommands(ctx context.Context) error {
	l.mu.Lock()
	commands := l.commands
	l.mu.Unlock()
	for _, c := range commands {
		if err := l.session.Do(ctx, c); err != nil {
			return err
		}
		l.mu.Lock()
		l.commands = l.commands[1:]
		l.mu.Unlock()
	}
	return nil
}
