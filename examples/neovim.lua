-- The sidecar from Neovim's built-in LSP client: store a message, and read the session back.
--
--     nvim -l examples/neovim.lua "Add retries to the client"

local id = vim.lsp.start({
  name = "agent-sidecar",
  cmd = { "agent-sidecar", "serve" },
  -- Neovim's JSON parser refuses half an emoji, which another host may have stored.
  init_options = { wellFormedText = true },
}, { attach = false })
local sidecar = assert(id and vim.lsp.get_client_by_id(id), "is agent-sidecar on PATH?")
assert(vim.wait(30000, function() return sidecar.initialized end), "the sidecar did not start")

local function call(method, params)
  local reply = assert(sidecar:request_sync(method, params, 30000))
  return reply.err and error(reply.err.message) or reply.result
end

local session = "neovim"
local message = { type = "message", payload = { role = "user", content = arg[1] or "Hello" } }
call("session/open", { session = session, title = "Notes from Neovim", cwd = vim.fn.getcwd() })
call("event/append", { session = session, events = { message } })

for _, event in ipairs(call("event/list", { session = session }).events) do
  io.write(event.payload.role, ": ", event.payload.content, "\n")
end
sidecar:stop()
