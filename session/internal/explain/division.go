package explain

import "syscall"

// divisionByZero follows the divisor of a division that faulted.
func divisionByZero(q *inquiry) *finding {
	signal, s := q.travel.replay.Signal(), q.travel.here()
	u := s.usage()
	if signal == nil || signal.Number != int(syscall.SIGFPE) || !u.Divides {
		return nil
	}
	dividend, divisor := u.Operands[0], u.Operands[1]
	if word(divisor) != 0 {
		return q.pursue([]Step{q.failed("the quotient of " + s.shown(dividend) + " and " + s.shown(divisor) + " does not fit")}, s.leads(lead{}, dividend, divisor))
	}
	return q.pursue([]Step{q.failed("divides by zero")}, s.leads(lead{}, divisor))
}
