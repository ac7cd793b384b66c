"""An agent host that finishes its task although it is killed on the way.

    python examples/agent_host.py FOLDER --crash      # dies inside a subagent's tool call
    python examples/agent_host.py FOLDER --restore    # goes on from there

The task is to count the words of FOLDER/*.txt into FOLDER/report.md. The model is a script, and
the tools are real. The host keeps no state: each step follows from the history in the sidecar.
"""

import argparse
import uuid
from pathlib import Path

import psutil

import agent_sidecar_protocol as wire
from agent_sidecar_protocol.client import Sidecar

TASK = "Count the words of each text file into report.md."


def scripted_model(agent: str, history: list[wire.Event]) -> str | tuple[str, dict]:
    """Stands in for a model API: gives a final answer, or a tool's name and arguments."""
    results = [event.payload for event in history if event.type == "tool_result"]
    known = {result["name"]: result["output"] for result in results if result["status"] == "ok"}
    last = results[-1] if results else {}

    if agent == "lead":
        if not results:
            return "start_subagent", {"agent": "counter", "task": TASK}
        return known.get("wait_for_subagent") or ("wait_for_subagent", {})

    if "count_words" not in known:
        return "count_words", {}
    # An interrupted write may have happened, so look before writing again.
    if last["name"] == "append_to_report" and last["status"] == "interrupted":
        return "read_report", {}
    if "append_to_report" in known or known["count_words"] in known.get("read_report", ""):
        return "The counts are in report.md."
    return "append_to_report", {"text": known["count_words"]}


class Host:
    def __init__(self, sidecar: Sidecar, folder: Path, *, crash: bool) -> None:
        self.sidecar = sidecar
        self.folder = folder
        self.crash = crash
        self.jobs: dict[str, str] = {}
        """The agent of each subagent's session that is yet to run. A real host has threads."""

    def start(self) -> None:
        run = self.sidecar.call(wire.PrepareRun(title=TASK, cwd=str(self.folder), prompt=TASK))
        self.record(run.session, message("user", run.context.text))
        self.run_turn(run.session, "lead")

    def restore(self) -> None:
        interrupted = self.sidecar.call(wire.ListInterrupted(cwd=str(self.folder)))
        if not interrupted:
            print("Nothing to restore.")
        for info in interrupted:
            claim = wire.ClaimRestore(session=info.session, claim_id=str(uuid.uuid4()))
            try:
                plan = self.sidecar.call(claim)
            except wire.SidecarError as refusal:  # Another host was first, or it failed too often.
                print(f"Not restored: {refusal.message}")
                continue
            for skipped in plan.skipped:
                print(f"Skipped {skipped.session}: {skipped.reason}")
            for child in plan.undelivered:
                aborted = child.reason != "completed"
                self.sidecar.call(wire.DeliverOutcome(session=child.session, aborted=aborted))
            # The lead comes last, so the jobs that it waits for are there by then.
            for entry in plan.restore:
                self.sidecar.call(wire.OpenSession(session=entry.session))
                if entry.job_id:
                    self.jobs[entry.session] = entry.init["agent"]
                else:
                    self.run_turn(entry.session, "lead")

    def run_turn(self, session: str, agent: str) -> str:
        while True:
            history = self.sidecar.call(wire.GetMessages(session=session)).events
            match scripted_model(agent, history):
                case str(answer):
                    print(f"{agent}: {answer}")
                    self.record(session, message("assistant", answer))
                    self.sidecar.call(wire.ReleaseSession(session=session))
                    return answer
                case name, arguments:
                    print(f"{agent} calls {name}", flush=True)
                    self.run_tool(session, name, arguments)

    def run_tool(self, session: str, name: str, arguments: dict) -> None:
        """The call is on disk before the tool runs, so that no effect goes unrecorded."""
        call = str(uuid.uuid4())
        self.record(session, event("tool_call", id=call, name=name, arguments=arguments))
        output = self.use_tool(session, call, name, arguments)
        result = event("tool_result", toolCallId=call, name=name, status="ok", output=output)
        self.record(session, result)

    def use_tool(self, session: str, call: str, name: str, arguments: dict) -> str:
        report = self.folder / "report.md"
        match name:
            case "start_subagent":
                return self.start_subagent(session, call, **arguments)
            case "wait_for_subagent":
                return self.finish_jobs()
            case "count_words":
                files = sorted(self.folder.glob("*.txt"))
                lines = (f"- {file.name}: {len(file.read_bytes().split())}\n" for file in files)
                return "# Words\n" + "".join(lines)
            case "read_report":
                return report.read_text("utf-8") if report.exists() else ""
            case "append_to_report":
                with report.open("a", encoding="utf-8") as stream:
                    stream.write(arguments["text"])
                if self.crash:  # The worst moment: the effect is there, and its result is not.
                    psutil.Process().kill()
                return "Appended."
        raise ValueError(f"there is no tool {name!r}")

    def start_subagent(self, parent: str, call: str, agent: str, task: str) -> str:
        prepare = wire.PrepareRun(calling_session=parent, agent=agent, tool_call_id=call)
        child = self.sidecar.call(prepare).session
        self.record(parent, event("specialist_start", jobId=child))
        self.record(child, event("session_init", agent=agent, task=task), message("user", task))
        self.jobs[child] = agent
        return f"Started job {child}."

    def finish_jobs(self) -> str:
        answers = []
        while self.jobs:
            child, agent = self.jobs.popitem()
            answers.append(self.run_turn(child, agent))
            self.sidecar.call(wire.DeliverOutcome(session=child, summary=answers[-1]))
        return " ".join(answers) or "No subagent is running."

    def record(self, session: str, *events: wire.NewEvent) -> None:
        self.sidecar.call(wire.AppendEvents(session=session, events=list(events)))


def event(kind: str, /, **payload: object) -> wire.NewEvent:
    return wire.NewEvent(type=kind, payload=payload)


def message(role: str, content: str) -> wire.NewEvent:
    return event("message", role=role, content=content)


def main() -> None:
    parser = argparse.ArgumentParser(description="Count words, and survive being killed.")
    parser.add_argument("folder", type=Path, help="holds the text files, and gets the sessions")
    parser.add_argument("--crash", action="store_true", help="die in the subagent's tool call")
    parser.add_argument("--restore", action="store_true", help="finish what was interrupted")
    options = parser.parse_args()
    folder = options.folder.resolve()
    if not folder.is_dir():
        parser.error(f"{folder} is not a folder")

    with Sidecar(data_dir=folder / ".sessions", name="example-host") as sidecar:
        host = Host(sidecar, folder, crash=options.crash)
        if options.restore:
            host.restore()
        else:
            host.start()


if __name__ == "__main__":
    main()
