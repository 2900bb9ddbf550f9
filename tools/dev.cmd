@echo off
rem Runs tools/dev in the shell that comes with Git for Windows.
for /f "delims=" %%p in ('git --exec-path') do set "gitcore=%%p"
"%gitcore%\..\..\..\bin\bash.exe" "%~dp0dev" %*
