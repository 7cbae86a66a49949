#include "launch/childprocess.h"

#include "base/error.h"
#include "base/homefolder.h"
#include "base/strings.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>
#include <format>
#include <thread>
#include <utility>

namespace lscope {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t errorOutputKept = 4000;

void closeOnce(int &descriptor)
{
    if (descriptor >= 0)
        ::close(std::exchange(descriptor, -1));
}

// Nothing at the stream's end.
std::optional<std::string> readSome(int descriptor)
{
    std::string bytes(1 << 16, '\0');
    const ssize_t length = ::read(descriptor, bytes.data(), bytes.size());
    if (length == 0 || (length < 0 && errno != EAGAIN && errno != EINTR))
        return std::nullopt;
    bytes.resize(std::max<ssize_t>(length, 0));
    return bytes;
}

// Returns an errno.
int spawn(pid_t &pid, std::vector<std::string> command, const std::array<int, 3> &streams)
{
    std::vector<char *> arguments;
    arguments.reserve(command.size() + 1);
    for (std::string &word : command)
        arguments.push_back(word.data());
    arguments.push_back(nullptr);

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (int stream = 0; stream < 3; ++stream)
        posix_spawn_file_actions_adddup2(&actions, streams.at(stream), stream);
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);
    const int code = posix_spawnp(&pid, arguments.front(), &actions, &attributes, arguments.data(), environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return code;
}

// Where a shell expands a tilde: at the start of a word, and in the value of PATH=~/bin:~/more.
bool allowsTilde(std::string_view wordSoFar)
{
    const std::string_view name = wordSoFar.substr(0, wordSoFar.find('='));
    return wordSoFar.empty()
           || (name.size() < wordSoFar.size() && std::ranges::all_of(name, isWordCharacter)
               && (name.size() + 1 == wordSoFar.size() || wordSoFar.ends_with(':')));
}

} // namespace

std::vector<std::string> splitWords(std::string_view command)
{
    std::vector<std::string> words;
    bool isInWord = false;
    char quote = 0;
    for (std::size_t i = 0; i < command.size(); ++i) {
        const char c = command[i];
        if (quote == 0 && isSpace(c)) {
            isInWord = false;
            continue;
        }
        if (!std::exchange(isInWord, true))
            words.emplace_back();
        if (quote == 0 ? c == '\'' || c == '"' : c == quote) {
            quote = quote == 0 ? c : '\0';
            continue;
        }
        if (c == '~' && quote == 0 && allowsTilde(words.back())) {
            const std::string_view user = command.substr(i, command.find_first_of("/: \t\r\n'\"\\", i) - i);
            words.back() += withHomeFolder(user);
            i += user.size() - 1;
            continue;
        }
        const bool escapes = c == '\\' && i + 1 < command.size()
                             && (quote == 0 || (quote == '"' && contains("\"\\$`", command.substr(i + 1, 1))));
        words.back() += escapes ? command[++i] : c;
    }
    if (quote != 0)
        throw Error::usage(std::format("The text {} has an unclosed quotation mark.", inQuotes(command)),
                           "Add the closing quotation mark.");
    return words;
}

std::string quotedForShell(std::string_view path)
{
    const std::size_t start = path.starts_with('~') ? path.find('/') + 1 : 0;
    const std::string_view rest = path.substr(start);
    if (std::ranges::all_of(rest, [](char c) { return isWordCharacter(c) || c == '/' || c == '.' || c == '-'; }))
        return std::string(path);
    return std::format("{}'{}'", path.substr(0, start), joined(split(rest, '\''), R"('\'')"));
}

ChildProcess::ChildProcess(const std::vector<std::string> &command)
{
    // A socket for its input, because only a socket can be written without risking SIGPIPE.
    std::array input{-1, -1};
    std::array output{-1, -1};
    std::array errors{-1, -1};
    const bool isConnected = ::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, input.data()) == 0
                             && ::pipe2(output.data(), O_CLOEXEC) == 0 && ::pipe2(errors.data(), O_CLOEXEC) == 0;
    const int code = isConnected ? spawn(m_pid, command, {input[1], output[1], errors[1]}) : errno;
    for (auto *ends : {&input, &output, &errors}) {
        closeOnce(ends->back());
        if (code != 0)
            closeOnce(ends->front());
        else
            ::fcntl(ends->front(), F_SETFL, O_NONBLOCK);
    }
    if (code != 0) {
        throw Error(std::format("Cannot start {}: {}.", inQuotes(command.front()),
                                lowered(std::generic_category().message(code))),
                    "Check that it is installed and on the PATH.");
    }
    m_input = input[0];
    m_output = output[0];
    m_errors = errors[0];
}

ChildProcess::~ChildProcess() // NOLINT(bugprone-exception-escape): only if a short text cannot be allocated
{
    stop();
}

void ChildProcess::readErrors()
{
    const auto bytes = m_errors < 0 ? std::nullopt : readSome(m_errors);
    if (!bytes)
        return closeOnce(m_errors);
    m_errorOutput += *bytes;
    m_errorOutput.erase(0, m_errorOutput.size() - std::min(m_errorOutput.size(), errorOutputKept));
}

std::optional<std::string> ChildProcess::exchange(std::chrono::milliseconds timeout)
{
    if (m_output < 0)
        return std::nullopt;
    std::array<pollfd, 3> streams{
        {{m_output, POLLIN, 0}, {m_errors, POLLIN, 0}, {hasUnsent() ? m_input : -1, POLLOUT, 0}}};
    ::poll(streams.data(), streams.size(), static_cast<int>(timeout.count()));
    if (streams[1].revents != 0)
        readErrors();
    if (streams[2].revents != 0) {
        const ssize_t sent = ::send(m_input, m_unsent.data(), m_unsent.size(), MSG_NOSIGNAL);
        if (sent >= 0 || (errno != EAGAIN && errno != EINTR))
            m_unsent.erase(0, sent >= 0 ? sent : m_unsent.size());
    }
    // Something that it started can keep its output open after it has ended.
    const bool hasEnded = hasEndedWithin(0ms);
    auto bytes = readSome(m_output);
    return hasEnded && bytes == "" ? std::nullopt : std::move(bytes);
}

// Does not collect the child, so its id cannot go to another process before its group is signalled.
bool ChildProcess::hasEndedWithin(std::chrono::milliseconds timeout) const
{
    for (const auto deadline = std::chrono::steady_clock::now() + timeout;; std::this_thread::sleep_for(5ms)) {
        siginfo_t info{};
        if (::waitid(P_PID, m_pid, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0)
            return true;
        if (std::chrono::steady_clock::now() >= deadline)
            return false;
    }
}

void ChildProcess::closeInput()
{
    closeOnce(m_input);
}

void ChildProcess::kill() const
{
    if (m_pid > 0)
        ::kill(-m_pid, SIGKILL);
}

std::string ChildProcess::stop()
{
    if (m_pid < 0)
        return m_ending;
    // The end of its input asks it to go. SIGTERM then lets a launcher give back what it holds.
    closeInput();
    if (!hasEndedWithin(700ms)) {
        ::kill(-m_pid, SIGTERM);
        hasEndedWithin(700ms);
    }
    kill();
    int status = 0;
    ::waitpid(std::exchange(m_pid, -1), &status, 0);
    readErrors();
    closeOnce(m_output);
    closeOnce(m_errors);
    // NOLINTNEXTLINE(concurrency-mt-unsafe): glibc's texts for real signals are constants
    m_ending = WIFSIGNALED(status) ? std::format("signal {} ({})", WTERMSIG(status), strsignal(WTERMSIG(status)))
                                   : std::format("exit code {}", WEXITSTATUS(status));
    return m_ending;
}

} // namespace lscope
