// Runs in every page before the Control UI does. Each function throws when what
// it looks for is not there yet, and the Go side tries again.
window.e2e = (() => {
  const visible = (element) => element.checkVisibility({ visibilityProperty: true });

  // The panes of threads that were open earlier stay in the page.
  const inTranscript = ".chat-pane-cache__pane--visible [role=log] .chat-text";

  // Like querySelectorAll, but it also looks inside shadow roots.
  function all(selector, root = document) {
    const found = [...root.querySelectorAll(selector)];
    for (const element of root.querySelectorAll("*")) {
      if (element.shadowRoot) found.push(...all(selector, element.shadowRoot));
    }
    return found;
  }

  function one(selector, text = "") {
    const element = all(selector).find((e) => visible(e) && e.textContent.includes(text));
    if (!element) throw new Error(`nothing visible matches ${selector} ${text}`);
    return element;
  }

  // There can be two panels, and each gets its sessions late.
  function activeTerminal() {
    for (const { terminalSessions: sessions } of all("openclaw-terminal-panel")) {
      const tab = sessions?.tabs.find(({ id }) => id === sessions.activeId);
      if (tab?.controller) return tab;
    }
    throw new Error("no terminal is open");
  }

  // The seq of a terminal.data event is the running total of that terminal's output.
  let terminalOutput = 0;
  window.WebSocket = class extends WebSocket {
    constructor(...args) {
      super(...args);
      this.addEventListener("message", ({ data }) => {
        const frame = JSON.parse(data);
        if (frame.event === "terminal.data") terminalOutput = frame.payload.seq;
      });
    }
  };

  return {
    terminalOutput: () => terminalOutput,

    // Gives the page a few frames to lay out and paint what it has.
    async settle() {
      for (let frame = 0; frame < 10; frame++) await new Promise(requestAnimationFrame);
      return true;
    },

    has: (selector) => all(selector).some(visible),

    dismiss(selector) {
      all(selector).forEach((button) => button.click());
      return true;
    },

    // The point is given only once it has stopped moving, or a click could hit a neighbour.
    async centre(selector, text) {
      const element = one(selector, text);
      element.scrollIntoView({ block: "nearest" });
      const before = element.getBoundingClientRect();
      await new Promise((resolve) => setTimeout(resolve, 100));
      const { x, y, width, height } = element.getBoundingClientRect();
      if (!element.isConnected || x !== before.x || y !== before.y) throw new Error(`${selector} is moving`);
      return [x + width / 2, y + height / 2];
    },

    transcript: () => all(inTranscript).map((e) => e.innerText).join("\n"),

    transcriptHas: (selector) => all(`${inTranscript} ${selector}`).length > 0,

    // From the top of the first message to the bottom of the last.
    transcriptHeight() {
      const boxes = all(inTranscript).map((e) => e.getBoundingClientRect());
      return Math.ceil(Math.max(...boxes.map((box) => box.bottom)) - Math.min(...boxes.map((box) => box.top)));
    },

    textOf: (selector) => one(selector).innerText,

    terminalStatus: () => activeTerminal().status,

    // The terminal is a canvas, and its translateToString loses spaces.
    terminalText() {
      const { rows, cols, buffer } = activeTerminal().controller.terminal;
      const top = buffer.active.length - rows;
      return Array.from({ length: rows }, (_, y) => {
        const line = buffer.active.getLine(top + y);
        return Array.from({ length: cols }, (_, x) => line?.getCell(x)?.getChars() || " ").join("").trimEnd();
      }).join("\n");
    },

    async copy(text) {
      await navigator.clipboard.writeText(text);
      return true;
    },
  };
})();
