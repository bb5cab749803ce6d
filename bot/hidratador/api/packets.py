"""The methods about what a worker is told, and what it has told."""

import os

from hidratador.api import arguments, results
from hidratador.api.arguments import Path, TaskId, text_or_file, whole
from hidratador.api.call import Methods, command
from hidratador.core.errors import ValidationError

MAX_PACKET_BYTES = 50_000_000


class Packets(Methods):
    @command()
    def pack(self, task: TaskId, *, max_bytes: int | None = None) -> results.Packed:
        """Show a task's handoff packet."""
        return self._packet(task, max_bytes, prompt=False)

    @command()
    def expand(self, task: TaskId, *, max_bytes: int | None = None) -> results.Packed:
        """Show a task's packet inside a worker's prompt."""
        return self._packet(task, max_bytes, prompt=True)

    @command(writes=True)
    def context_add(
        self,
        task: TaskId,
        *,
        text: str | None = None,
        file: Path | None = None,
        source_label: str | None = None,
        priority: int = 0,
    ) -> results.ContextAdded:
        """Attach text, or a text file, to a task's packet. On GitHub it is posted as a comment."""
        from hidratador.core.command import MAX_CONTEXT, MAX_PRIORITY, Command
        from hidratador.core.rules import Verb
        from hidratador.engine.submit import submit

        whole("priority", priority, -MAX_PRIORITY, MAX_PRIORITY)
        content = text_or_file(text, file, "--text or --file")
        if file and not 0 < len(content.strip()) <= len(content) <= MAX_CONTEXT:
            message = f"{file} has {len(content):,} characters; context takes 1 to {MAX_CONTEXT:,}"
            raise ValidationError(message, "Attach the part that matters.")
        label = arguments.text("source_label", source_label or os.path.basename(file or "")[-100:])
        task = self._backend.task_id(task)
        attaching = Command(Verb.CONTEXT, text=content, label=label, priority=priority)
        submit(self._backend.engine, task, attaching._replace(by_agent=self._backend.serves_agent))
        return results.ContextAdded(task_id=task, context=self._context(task))

    @command()
    def context_list(self, task: TaskId) -> results.ContextList:
        """List the text that is attached to a task."""
        self._backend.synced(task := self._backend.task_id(task))
        return results.ContextList(task_id=task, context=self._context(task))

    @command()
    def checkpoints(self, session: str) -> results.Checkpoints:
        """List a session's checkpoints."""
        from hidratador.operations import packets, sessions

        backend = self._backend
        task = sessions.task_of(arguments.text("session", session), backend.mirror.repo)
        thread = task and backend.synced(task).thread(task)
        if thread and (known := packets.checkpoints(backend.engine, thread, session)) is not None:
            return results.Checkpoints(checkpoints=[results.CheckpointInfo(**c) for c in known])
        hint = f"unknown session: {session}; `hidratador status` lists them"
        return results.Checkpoints(checkpoints=[], hint=hint)

    def _context(self, task: str) -> list[results.ContextInfo]:
        from hidratador.operations import packets

        return [results.ContextInfo(**each) for each in packets.context(self._backend.engine, task)]

    def _packet(self, task: TaskId, max_bytes: int | None, prompt: bool) -> results.Packed:
        from hidratador.operations import packets

        if max_bytes is not None:
            whole("max_bytes", max_bytes, 1, MAX_PACKET_BYTES)
        backend = self._backend
        with backend.engine.reading():
            backend.synced(task := backend.task_id(task))
            logs = {} if backend.offline else packets.read_sources(backend.engine, task)
        packet = packets.packet(backend.engine, task, max_bytes, prompt, logs)
        omitted = [results.OmissionInfo(**omission._asdict()) for omission in packet.omitted]
        return results.Packed(
            task_id=task,
            handoff_id=packet.handoff_id,
            text=packet.text,
            bytes=packet.bytes,
            omitted=omitted,
        )
