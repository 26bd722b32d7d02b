/*
 * perftap for C++17: owning types, range-for over records, and scoped regions.
 *
 * - A failure throws perftap::error.
 * - Options are the C structs, whose `size` is filled in here.
 * - Each type can be moved, and get() lends its C handle for the calls that it has no member for.
 * - reader, recorder and profile need libperftap-profile, and the rest only libperftap.
 */
#ifndef PERFTAP_PERFTAP_HPP
#define PERFTAP_PERFTAP_HPP

#include <perftap/perftap.h>
#include <perftap/profile.h>
#include <perftap/reader.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <climits>
#include <cstdio>
#include <iterator>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <system_error>
#include <type_traits>
#include <utility>
#include <vector>

/* Arithmetic that carries the states and the scaling: see <perftap/metrics.h>. */
inline ptap_count operator-(const ptap_count &later, const ptap_count &earlier) noexcept
{
    return ptap_count_subtract(later, earlier);
}

inline ptap_count operator+(const ptap_count &left, const ptap_count &right) noexcept
{
    return ptap_count_add(left, right);
}

inline ptap_value operator/(const ptap_count &dividend, const ptap_count &divisor) noexcept
{
    return ptap_count_divide(dividend, divisor);
}

namespace perftap {

/* what() has the thing, the cause and the remedy. */
class error : public std::runtime_error {
public:
    explicit error(const ptap_error &cause)
        : std::runtime_error(cause.message), code_(-cause.code), reason_(cause.reason),
          offset_(cause.offset)
    {
    }

    std::error_code code() const noexcept { return {code_, std::generic_category()}; }
    /* An `enum ptap_reason`, which a later release may add to. */
    uint32_t reason() const noexcept { return reason_; }
    uint64_t offset() const noexcept { return offset_; }

private:
    int code_;
    uint32_t reason_;
    uint64_t offset_;
};

/* Text that is only read during the call. */
class text {
public:
    text(const char *characters = nullptr) noexcept : characters_(characters) {}
    /* A std::string, a std::filesystem::path, or the like. */
    template <class String, class = decltype(std::declval<const String &>().c_str())>
    text(const String &string) noexcept : characters_(string.c_str())
    {
    }
    /* A view need not end in a NUL, so it is copied. */
    text(std::string_view view) : copy_(view) {}

    operator const char *() const noexcept { return copy_ ? copy_->c_str() : characters_; }

private:
    const char *characters_ = nullptr;
    std::optional<std::string> copy_;
};

namespace detail {

/* Calls a function whose last parameter is the error. */
template <class Function, class... Arguments> int call(Function function, Arguments... arguments)
{
    ptap_error cause;
    const int result = function(arguments..., &cause);
    if (result < 0)
        throw error(cause);
    return result;
}

/* For the calls that give only an errno. */
inline void check(int result, const char *doing)
{
    if (result >= 0)
        return;
    ptap_error cause = {result, PTAP_REASON_SYSTEM, 0, ""};
    std::snprintf(cause.message, sizeof cause.message, "cannot %s: %s", doing,
                  std::generic_category().message(-result).c_str());
    throw error(cause);
}

template <class Options> Options *sized(Options &options) noexcept
{
    options.size = sizeof options;
    return &options;
}

inline int milliseconds(std::chrono::milliseconds time) noexcept
{
    return static_cast<int>(std::clamp<std::chrono::milliseconds::rep>(time.count(), 0, INT_MAX));
}

template <class Item, class Handle>
std::vector<Item> list(const Item *(*item_at)(const Handle *, size_t), const Handle *handle)
{
    std::vector<Item> items;
    while (const Item *item = item_at(handle, items.size()))
        items.push_back(*item);
    return items;
}

template <class Handle, void (*Close)(Handle *)> class owner {
public:
    Handle *get() const noexcept { return handle_.get(); }

protected:
    template <class Open, class... Arguments> void open(Open function, Arguments... arguments)
    {
        Handle *opened = nullptr;
        call(function, &opened, arguments...);
        handle_.reset(opened);
    }

private:
    struct closer {
        void operator()(Handle *handle) const noexcept { Close(handle); }
    };
    std::unique_ptr<Handle, closer> handle_;
};

} // namespace detail

/* Makes the compiler work `value` out, although nothing uses it. */
template <class Value> void keep(const Value &value) noexcept
{
    __asm__ volatile("" : : "r"(std::addressof(value)) : "memory");
}

class events : public detail::owner<ptap_events, ptap_events_close> {
public:
    explicit events(text names = {}) { open(ptap_events_open, names); }

    void add(text names) { detail::call(ptap_events_parse, get(), names); }
    void set(size_t index, ptap_attr_field field, uint64_t value)
    {
        detail::call(ptap_events_set, get(), index, field, value);
    }
    size_t size() const noexcept { return ptap_events_count(get()); }
};

class metrics : public detail::owner<ptap_metrics, ptap_metrics_close> {
public:
    /* Adds what the expressions need to `list`, on which to open counters. */
    metrics(text expressions, events &list) { open(ptap_metrics_open, expressions, list.get()); }

    size_t size() const noexcept { return ptap_metrics_count(get()); }
    const char *name(size_t index) const noexcept
    {
        return index < size() ? ptap_metrics_at(get(), index)->name : nullptr;
    }
    std::vector<ptap_value> evaluate(const std::vector<ptap_count> &counts,
                                     uint64_t elapsed = PTAP_UNKNOWN) const
    {
        std::vector<ptap_value> values(size());
        ptap_metrics_evaluate(get(), counts.data(), counts.size(), elapsed, values.data(),
                              values.size());
        return values;
    }
};

/* A child that waits to run a program. Unless it has been waited for, the destructor kills it. */
class command : public detail::owner<ptap_command, ptap_command_close> {
public:
    explicit command(std::vector<std::string> words, ptap_command_options options = {})
    {
        std::vector<char *> argv(words.size() + 1);
        for (size_t i = 0; i < words.size(); i++)
            argv[i] = words[i].data();
        open(ptap_command_open_with, argv.data(), detail::sized(options));
    }

    pid_t pid() const noexcept { return ptap_command_pid(get()); }
    void start() { detail::call(ptap_command_start, get()); }
    /* These return a status as from waitpid(). A signal ends only the wait that has a limit. */
    int wait()
    {
        for (;;)
            if (const std::optional<int> status = wait_once(-1))
                return *status;
    }
    std::optional<int> wait_for(std::chrono::milliseconds time)
    {
        return wait_once(detail::milliseconds(time));
    }

private:
    std::optional<int> wait_once(int timeout)
    {
        int status = 0;
        ptap_error cause;
        const int result = ptap_command_wait(get(), &status, timeout, &cause);
        if (result < 0 && result != -EAGAIN && result != -EINTR)
            throw error(cause);
        return result < 0 ? std::nullopt : std::optional<int>(status);
    }
};

/* What to measure. As it starts, it is the calling thread. */
struct target {
    ptap_scope scope = PTAP_SCOPE_THREAD;
    std::vector<pid_t> pids;
    std::vector<int> cpus;
    std::string cgroup;
    const ptap_command *command = nullptr;

    target() = default;
    target(ptap_scope reach, std::vector<pid_t> ids = {}) : scope(reach), pids(std::move(ids)) {}
    /* A command that has not started, with all that it will start. */
    target(const perftap::command &child) : scope(PTAP_SCOPE_TREE), command(child.get()) {}

    /* It points into this target. */
    ptap_target view() const noexcept
    {
        ptap_target made = {};
        made.scope = scope;
        made.pids = pids.empty() ? nullptr : pids.data();
        made.pid_count = pids.size();
        made.cpus = cpus.empty() ? nullptr : cpus.data();
        made.cpu_count = cpus.size();
        made.cgroup = cgroup.empty() ? nullptr : cgroup.c_str();
        made.command = command;
        return *detail::sized(made);
    }
};

namespace detail {

/* What counters and samplers are opened with: text or a list, and a target. */
template <class Options> class request {
public:
    request(const Options &options, const target &where, const ptap_events *list)
        : options_(options), target_(where.view())
    {
        options_.target = options.target ? options.target : &target_;
        options_.events = list ? list : options.events;
    }
    request(const request &) = delete;
    request &operator=(const request &) = delete;

    const Options *get() noexcept { return sized(options_); }

private:
    Options options_;
    ptap_target target_;
};

} // namespace detail

class counters : public detail::owner<ptap_counters, ptap_counters_close> {
public:
    explicit counters(text names, const target &where = {},
                      const ptap_counters_options &options = {})
    {
        open(ptap_counters_open, names, detail::request(options, where, nullptr).get());
    }
    explicit counters(const events &list, const target &where = {},
                      const ptap_counters_options &options = {})
    {
        open(ptap_counters_open, nullptr, detail::request(options, where, list.get()).get());
    }

    void start() { detail::check(ptap_counters_start(get()), "start counting"); }
    void stop() { detail::check(ptap_counters_stop(get()), "stop counting"); }
    void reset() { detail::call(ptap_counters_reset, get()); }

    size_t size() const noexcept { return ptap_counters_count(get()); }
    const char *name(size_t index) const noexcept { return ptap_counters_name(get(), index); }
    /* With or without the `:u` that an ordinary user's count gets. */
    size_t index_of(text name) const
    {
        return static_cast<size_t>(
            detail::call(ptap_events_find, ptap_counters_events(get()), name));
    }

    std::vector<ptap_count> read() { return take(ptap_counters_read); }
    std::vector<ptap_count> lap() { return take(ptap_counters_lap); }
    /* Reads one count. */
    ptap_count operator[](text name)
    {
        const size_t index = index_of(name);
        return read()[index];
    }

    std::vector<ptap_error> notes() const { return detail::list(ptap_counters_brief_note, get()); }

private:
    std::vector<ptap_count> take(decltype(ptap_counters_read) *function)
    {
        std::vector<ptap_count> counts(size());
        detail::call(function, get(), counts.data(), counts.size());
        return counts;
    }
};

/* Any thread may use these at once, but only one at a time may collect() or write(). */
class regions : public detail::owner<ptap_regions, ptap_regions_close> {
public:
    explicit regions(text names = {}, text expressions = {}, ptap_regions_options options = {})
    {
        if (expressions)
            options.metrics = expressions;
        open(ptap_regions_open, names, detail::sized(options));
    }

    /* Calls `work` within a region, and returns its result, which is never optimized away. */
    template <class Work> decltype(auto) measure(text name, uint64_t iterations, Work &&work);

    /* Each comes before those within it, and lasts until the next collect() or write(). */
    std::vector<const ptap_region *> collect()
    {
        std::vector<const ptap_region *> all(
            static_cast<size_t>(detail::call(ptap_regions_collect, get())));
        for (size_t i = 0; i < all.size(); i++)
            all[i] = ptap_regions_at(get(), i);
        return all;
    }
    /* The index of an event in a region's `counts`. */
    size_t index_of(text name) const
    {
        return static_cast<size_t>(
            detail::call(ptap_events_find, ptap_regions_events(get()), name));
    }
    void write(FILE *stream = stdout, ptap_regions_format format = PTAP_REGIONS_TABLE)
    {
        detail::call(ptap_regions_write, get(), stream, format);
    }

    std::vector<ptap_error> notes() const { return detail::list(ptap_regions_note, get()); }
};

/* A region that lasts to the end of its scope, also when an exception leaves it. */
class region {
public:
    /* A region without a variable would end at once. */
    [[nodiscard]] region(regions &all, text name, uint64_t iterations = 1)
        : all_(all.get()), iterations_(iterations)
    {
        detail::call(ptap_region_begin, all_, name);
    }
    region(const region &) = delete;
    region &operator=(const region &) = delete;
    ~region() { ptap_region_end(all_, iterations_, nullptr); }

    void set_iterations(uint64_t iterations) noexcept { iterations_ = iterations; }

private:
    ptap_regions *all_;
    uint64_t iterations_;
};

template <class Work> decltype(auto) regions::measure(text name, uint64_t iterations, Work &&work)
{
    const region scope(*this, name, iterations);
    if constexpr (std::is_void_v<decltype(work())>) {
        work();
    } else {
        decltype(auto) result = work();
        keep(result);
        if constexpr (std::is_rvalue_reference_v<decltype(result)>)
            return std::move(result);
        else
            return result;
    }
}

/* A copy of a record, which outlasts its source and may cross threads. */
class record : public detail::owner<const ptap_record, ptap_record_free> {
public:
    explicit record(const ptap_record &original)
    {
        open([&](const ptap_record **copy, ptap_error *cause) {
            return ptap_record_copy(&original, copy, cause);
        });
    }

    const ptap_record &operator*() const noexcept { return *get(); }
    const ptap_record *operator->() const noexcept { return get(); }
};

/* Goes through the records of a sampler or a reader. Each lasts until the next step. */
template <class Source> class record_iterator {
public:
    using iterator_category = std::input_iterator_tag;
    using value_type = ptap_record;
    using difference_type = std::ptrdiff_t;
    using pointer = const ptap_record *;
    using reference = const ptap_record &;

    /* The end. */
    record_iterator() = default;
    explicit record_iterator(Source source) : source_(source), record_(source.next()) {}

    reference operator*() const noexcept { return *record_; }
    pointer operator->() const noexcept { return record_; }
    record_iterator &operator++()
    {
        record_ = source_.next();
        return *this;
    }
    void operator++(int) { ++*this; }
    bool operator==(const record_iterator &other) const noexcept
    {
        return record_ == other.record_;
    }
    bool operator!=(const record_iterator &other) const noexcept
    {
        return record_ != other.record_;
    }

private:
    Source source_ = {};
    const ptap_record *record_ = nullptr;
};

/* A sampler's records, up to its end, a wait that is too long, a signal or sampler::wake(). */
struct sampled_records {
    ptap_sampler *sampler;
    int timeout;

    const ptap_record *next() const
    {
        const ptap_record *record = nullptr;
        ptap_error cause;
        const int result = ptap_sampler_next(sampler, &record, timeout, &cause);
        if (result < 0 && result != -EAGAIN && result != -EINTR)
            throw error(cause);
        return result > 0 ? record : nullptr;
    }
    record_iterator<sampled_records> begin() const
    {
        return record_iterator<sampled_records>(*this);
    }
    record_iterator<sampled_records> end() const noexcept { return {}; }
};

class sampler : public detail::owner<ptap_sampler, ptap_sampler_close> {
public:
    explicit sampler(text names, const target &where = {}, const ptap_sampler_options &options = {})
    {
        open(ptap_sampler_open, names, detail::request(options, where, nullptr).get());
    }
    explicit sampler(const events &list, const target &where = {},
                     const ptap_sampler_options &options = {})
    {
        open(ptap_sampler_open, nullptr, detail::request(options, where, list.get()).get());
    }

    void start() { detail::check(ptap_sampler_start(get()), "start sampling"); }
    void stop() { detail::check(ptap_sampler_stop(get()), "stop sampling"); }
    void wake() const noexcept { ptap_sampler_wake(get()); }
    int fd() const noexcept { return ptap_sampler_fd(get()); }

    /* Waits up to `patience` for each record. A loop over the sampler itself never waits. */
    sampled_records records(std::chrono::milliseconds patience = {})
    {
        return {get(), detail::milliseconds(patience)};
    }
    sampled_records records_until_end() { return {get(), -1}; }
    record_iterator<sampled_records> begin() { return records().begin(); }
    record_iterator<sampled_records> end() const noexcept { return {}; }

    /* They last until the next such call. */
    const ptap_sampling_totals &totals(size_t event = PTAP_ALL_EVENTS)
    {
        const ptap_sampling_totals *found = nullptr;
        detail::call(ptap_sampler_totals, get(), event, &found);
        return *found;
    }
    std::vector<ptap_error> notes() const { return detail::list(ptap_sampler_note, get()); }
};

/* A recording, whose records a loop goes through once. */
class reader : public detail::owner<ptap_reader, ptap_reader_close> {
    struct source {
        ptap_reader *reader;

        const ptap_record *next() const
        {
            const ptap_record *record = nullptr;
            return detail::call(ptap_reader_next, reader, &record) > 0 ? record : nullptr;
        }
    };

public:
    explicit reader(text path, ptap_reader_options options = {})
    {
        open(ptap_reader_open, path, detail::sized(options));
    }

    record_iterator<source> begin() { return record_iterator<source>({get()}); }
    record_iterator<source> end() const noexcept { return {}; }

    const ptap_metadata &metadata() const noexcept { return *ptap_reader_metadata(get()); }
    std::vector<ptap_error> notes() const { return detail::list(ptap_reader_note, get()); }
};

class recorder : public detail::owner<ptap_recorder, ptap_recorder_close> {
public:
    explicit recorder(text path, ptap_recorder_options options = {})
    {
        open(ptap_recorder_open, path, detail::sized(options));
    }

    void start() { detail::call(ptap_recorder_start, get()); }
    void pause() { detail::call(ptap_recorder_pause, get(), 1); }
    void resume() { detail::call(ptap_recorder_pause, get(), 0); }
    void finish() { detail::call(ptap_recorder_finish, get()); }

    /* They last until the next such call. */
    const ptap_recording_totals &totals() { return *ptap_recorder_totals(get()); }
    std::vector<ptap_error> notes() const { return detail::list(ptap_recorder_note, get()); }
};

class profile : public detail::owner<ptap_profile, ptap_profile_close> {
public:
    explicit profile(text path, ptap_profile_options options = {})
    {
        open(ptap_profile_open, path, detail::sized(options));
    }

    /* Profiles from now until the first use: this process, unless the options name a target. */
    static profile start(ptap_recorder_options recording = {}, ptap_profile_options options = {})
    {
        profile made;
        ptap_recorder *its_recorder = nullptr;
        made.open(ptap_profile_open_recorder, &its_recorder, detail::sized(recording),
                  detail::sized(options));
        detail::call(ptap_recorder_start, its_recorder);
        return made;
    }

    void write(ptap_profile_format format, FILE *stream = stdout, ptap_profile_style style = {})
    {
        detail::call(ptap_profile_write, get(), format, stream, detail::sized(style));
    }
    const ptap_profiled_totals &totals()
    {
        const ptap_profiled_totals *found = nullptr;
        detail::call(ptap_profile_totals, get(), &found);
        return *found;
    }
    std::vector<ptap_error> notes() const { return detail::list(ptap_profile_note, get()); }

private:
    profile() = default;
};

} // namespace perftap

#endif
