"""Runs a LangGraph agent, with a checkpoint in SQLite at each step, for each line that it reads."""

import sys
from pathlib import Path

from langchain.agents import create_agent  # type: ignore[import-not-found]
from langchain_core.tools import tool  # type: ignore[import-not-found]
from langchain_openai import ChatOpenAI  # type: ignore[import-not-found]
from langgraph.checkpoint.sqlite import SqliteSaver  # type: ignore[import-not-found]


def read(file_path: str) -> str:
    """Reads a file."""
    return Path(file_path).read_text()


model = ChatOpenAI(model="scripted", base_url=sys.argv[1], api_key="none", streaming=True)
with SqliteSaver.from_conn_string("../langgraph.db") as saver:
    # Guildhall's setting: a commit outlives the process, and is not flushed to the disk at once.
    saver.conn.execute("PRAGMA synchronous = NORMAL")
    agent = create_agent(model, [tool("Read")(read)], system_prompt="`peer`", checkpointer=saver)
    for number, request in enumerate(sys.stdin):
        config = {"configurable": {"thread_id": str(number)}, "recursion_limit": 1000}
        state = agent.invoke({"messages": [("user", request)]}, config, durability="sync")
        print(state["messages"][-1].content)
