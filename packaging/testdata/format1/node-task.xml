<?xml version="1.0" ?>
<Task version="1.2" xmlns="http://schemas.microsoft.com/windows/2004/02/mit/task">
  <RegistrationInfo>
    <Description>Codex threads for the OpenClaw Gateway</Description>
    <Source>Written by codex-node install, format 1</Source>
  </RegistrationInfo>
  <Triggers>
    <LogonTrigger><Enabled>true</Enabled><UserId>S-1-5-21-7</UserId></LogonTrigger>
  </Triggers>
  <Principals>
    <Principal id="Author">
      <UserId>S-1-5-21-7</UserId>
      <LogonType>InteractiveToken</LogonType>
      <RunLevel>LeastPrivilege</RunLevel>
    </Principal>
  </Principals>
  <Settings>
    <MultipleInstancesPolicy>IgnoreNew</MultipleInstancesPolicy>
    <DisallowStartIfOnBatteries>false</DisallowStartIfOnBatteries>
    <StopIfGoingOnBatteries>false</StopIfGoingOnBatteries>
    <IdleSettings><StopOnIdleEnd>false</StopOnIdleEnd></IdleSettings>
    <ExecutionTimeLimit>PT0S</ExecutionTimeLimit>
    <Priority>5</Priority>
    <RestartOnFailure><Interval>PT1M</Interval><Count>255</Count></RestartOnFailure>
  </Settings>
  <Data>{"description":"Codex threads for the OpenClaw Gateway","program":"C:\\Tools\\codex-node.exe","args":["run","--codex-home","C:\\Users\\dev\\R\u0026D $work 100%","--state-dir","C:\\Users\\dev\\node state","--codex","C:\\Tools\\codex.exe"],"env":{"NO_PROXY":"localhost,.example","PATH":"C:\\Tools;C:\\Windows"}}</Data>
  <Actions Context="Author">
    <Exec>
      <Command>%SystemRoot%\System32\conhost.exe</Command>
      <Arguments>--headless "C:\Tools\codex-node.exe" supervise codex-node</Arguments>
    </Exec>
  </Actions>
</Task>
