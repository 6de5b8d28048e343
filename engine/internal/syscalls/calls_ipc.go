package syscalls

import "golang.org/x/sys/unix"

func ipcCalls() []*Row {
	create := mixed(0o777, mode, bits("IPC_", "CREAT=0x200 EXCL NOWAIT"))
	queueFlags := flags("", "IPC_NOWAIT=0x800 MSG_NOERROR MSG_EXCEPT MSG_COPY")
	operations := inArray(record(6, field{"sem_num", 0, u16}, field{"sem_op", 2, scalar(2, arg{show: showShort})},
		field{"sem_flg", 4, scalar(2, flags("", "IPC_NOWAIT=0x800 SEM_UNDO"))}))
	attributes := record(64, field{"mq_flags", 0, i64}, field{"mq_maxmsg", 8, i64}, field{"mq_msgsize", 16, i64},
		field{"mq_curmsgs", 24, i64})
	const maxSemaphores = 32000 // SEMMSL; the size of the set is not in the call
	return []*Row{
		call(29, "shmget", hex, size, create),
		call(30, "shmat", integer, pointer, flags("SHM_", "RDONLY=0x1000 RND REMAP EXEC")).as(Shmat).returns(hex),
		call(31, "shmctl", integer, request, pointer).requests(allBits, unix.EINVAL,
			on(0, "IPC_RMID"), on(1, "IPC_SET", pointer), on(2, "IPC_STAT", out(opaque(112))), on(3, "IPC_INFO", out(opaque(72))),
			on(11, "SHM_LOCK"), on(12, "SHM_UNLOCK"), on(13, "SHM_STAT", out(opaque(112))), on(14, "SHM_INFO", out(opaque(48))),
			on(15, "SHM_STAT_ANY", out(opaque(112)))),
		call(64, "semget", hex, integer, create),
		call(65, "semop", integer, operations, unsigned).waits(Usually),
		call(66, "semctl", integer, integer, request, hex).requests(allBits, unix.EINVAL,
			on(0, "IPC_RMID"), on(1, "IPC_SET", pointer), on(2, "IPC_STAT", out(opaque(104))), on(3, "IPC_INFO", out(opaque(40))),
			on(11, "GETPID"), on(12, "GETVAL"), on(13, "GETALL", outCompared(upTo(2*maxSemaphores))),
			on(14, "GETNCNT"), on(15, "GETZCNT"), on(16, "SETVAL", integer), on(17, "SETALL", pointer),
			on(18, "SEM_STAT", out(opaque(104))), on(19, "SEM_INFO", out(opaque(40))), on(20, "SEM_STAT_ANY", out(opaque(104)))),
		call(67, "shmdt", pointer).as(Shmdt),
		call(68, "msgget", hex, create),
		call(69, "msgsnd", integer, arg{show: showQueued(true), note: noteQueued, data: allBytes(mtypeSize)}, size, queueFlags).waits(Maybe),
		call(70, "msgrcv", integer, custom("the type and *result* bytes", planQueued).shown(showQueued(false)).
			holding(resultBytes(mtypeSize, 2)), size, long, queueFlags).
			waits(Usually).unless("IPC_NOWAIT", set(4, unix.IPC_NOWAIT)),
		call(71, "msgctl", integer, request, pointer).requests(allBits, unix.EINVAL,
			on(0, "IPC_RMID"), on(1, "IPC_SET", pointer), on(2, "IPC_STAT", out(opaque(120))), on(3, "IPC_INFO", out(opaque(32))),
			on(11, "MSG_STAT", out(opaque(120))), on(12, "MSG_INFO", out(opaque(32))), on(13, "MSG_STAT_ANY", out(opaque(120)))),
		call(220, "semtimedop", integer, operations, unsigned, timeout).waits(Usually),
		call(240, "mq_open", str, accessFlags, createMode, pointer).causes(opens("mqueue:", 0)),
		call(241, "mq_unlink", str),
		call(242, "mq_timedsend", fd, inData, size, unsigned, in(timespec)).waits(Maybe),
		call(243, "mq_timedreceive", fd, outBytes(2), size, out(intBox), in(timespec)).waits(Usually),
		call(244, "mq_notify", fd, in(sigevent)),
		call(245, "mq_getsetattr", fd, in(attributes), out(attributes)),
	}
}

const mtypeSize = 8 // the long that starts a System V message

func planQueued(p *planner, at int) {
	p.arg(at, mtypeSize+min(p.args[at+1], maxIO), Buffer{wrote: func(r *report, i int) {
		if r.result >= 0 {
			r.add(i, 0, mtypeSize+r.amount())
		}
	}})
}

func noteQueued(n *noter, at int) { n.add(n.args[at], mtypeSize+min(n.args[at+1], NoteLimit)) }

func showQueued(sending bool) format {
	return func(p *printer, addr uint64) {
		kind, n := p.bytes(addr, mtypeSize), amount(p.result)
		if sending {
			n = p.next()
		}
		if kind == nil || !sending && !p.succeeded() {
			showPointer(p, addr)
			return
		}
		p.put("{mtype=")
		showLong(p, number(kind))
		p.put(", mtext=")
		p.data(addr+mtypeSize, n, n)
		p.put("}")
	}
}
