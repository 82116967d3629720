//! The entry points that are another with a default, a stream, or a second name.
//!
//! C's caller clears the arguments away, so a function may ignore those at the end.

use std::ffi::c_char;

use super::copy::*;
use super::device::*;
use super::error::*;
use super::launch::*;
use super::memory::*;
use super::module::*;
use super::occupancy::*;
use super::pitched::*;
use super::properties::*;
use super::stream::*;
use super::{giving, status};
use crate::ffi::{Host, In, Out, Text};

macro_rules! variants {
    ($([$($name:ident)+] $parameters:tt => $body:expr;)*) => {$($(
        #[unsafe(no_mangle)]
        pub extern "C" fn $name $parameters -> Code {
            $body
        }
    )+)*};
}

/// For a call that is nothing but `call` with its stream checked.
fn on(stream: Stream, call: impl FnOnce() -> Code) -> Code {
    match status(|_| stream.check()) {
        Code::Success => call(),
        error => error,
    }
}

// A name in `_spt` is for programs that have a default stream for each thread.
variants! {
    [hipExtGetLastError]() => hipGetLastError();
    [hipDriverGetVersion](version: Out<i32>) => hipRuntimeGetVersion(version);
    [hipGetDevicePropertiesR0000](record: Out<u8>, device: i32) => hipGetDeviceProperties(record, device);
    [hipCtxGetDevice hipChooseDevice hipChooseDeviceR0000 hipChooseDeviceR0600](device: Out<i32>)
        => hipGetDevice(device);
    [hipDrvGetErrorName](code: i32, text: Out<*const c_char>) => giving(text, |_| Ok(hipGetErrorName(code)));
    [hipDrvGetErrorString](code: i32, text: Out<*const c_char>) => giving(text, |_| Ok(hipGetErrorString(code)));
    [hipDevicePrimaryCtxRelease](device: i32) => hipSetDevice(device);
    [hipCtxDestroy hipCtxPushCurrent](context: Host) => hipCtxSetCurrent(context);
    [hipCtxSynchronize]() => hipDeviceSynchronize();
    [hipSetDeviceFlags hipDeviceSetCacheConfig hipDeviceSetSharedMemConfig
        hipFuncSetAttribute hipFuncSetCacheConfig hipFuncSetSharedMemConfig]() => take_hint();

    [hipStreamCreate](stream: Out<Stream>) => hipStreamCreateWithPriority(stream, 0, 0);
    [hipStreamCreateWithFlags](stream: Out<Stream>, flags: u32) => hipStreamCreateWithPriority(stream, flags, 0);
    [hipStreamQuery hipStreamQuery_spt hipStreamSynchronize_spt](stream: Stream)
        => hipStreamSynchronize(stream);
    [hipStreamIsCapturing hipStreamIsCapturing_spt hipStreamGetCaptureInfo hipStreamGetCaptureInfo_spt
        hipStreamGetCaptureInfo_v2 hipStreamGetCaptureInfo_v2_spt](
            stream: Stream, state: Out<i32>,
        ) => hipStreamGetDevice(stream, state);
    [hipStreamGetFlags_spt](stream: Stream, flags: Out<u32>) => hipStreamGetFlags(stream, flags);
    [hipStreamGetPriority_spt](stream: Stream, priority: Out<i32>) => hipStreamGetPriority(stream, priority);
    [hipStreamWaitEvent_spt](stream: Stream, event: Event) => hipStreamWaitEvent(stream, event, 0);
    [hipStreamAddCallback_spt](stream: Stream, callback: StreamCallback, data: Host)
        => hipStreamAddCallback(stream, callback, data);
    [hipLaunchHostFunc_spt](stream: Stream, function: HostFunction, data: Host)
        => hipLaunchHostFunc(stream, function, data);
    [hipEventCreate](event: Out<Event>) => hipEventCreateWithFlags(event, 0);
    [hipEventRecord_spt hipEventRecordWithFlags](event: Event, stream: Stream) => hipEventRecord(event, stream);
    [hipEventQuery](event: Event) => hipEventSynchronize(event);

    [hipExtMallocWithFlags](pointer: Out<u64>, bytes: usize) => hipMalloc(pointer, bytes);
    [hipMallocAsync](pointer: Out<u64>, bytes: usize, stream: Stream) => on(stream, || hipMalloc(pointer, bytes));
    [hipMemAllocPitch](pointer: Out<u64>, pitch: Out<usize>, width: usize, height: usize)
        => hipMallocPitch(pointer, pitch, width, height);
    [hipHostAlloc](pointer: Out<u64>, bytes: usize, flags: u32) => hipHostMalloc(pointer, bytes, flags);
    [hipMallocHost hipMemAllocHost](pointer: Out<u64>, bytes: usize) => hipHostMalloc(pointer, bytes, 0);
    [hipHostFree hipFreeHost](start: u64) => hipFree(start);
    [hipFreeAsync](start: u64, stream: Stream) => on(stream, || hipFree(start));
    [hipMemPtrGetInfo](address: u64, bytes: Out<usize>) => hipMemGetAddressRange(Out::NULL, bytes, address);
    [hipMemPrefetchAsync](address: u64, bytes: usize, _: i32, stream: Stream)
        => on(stream, || hipMemAdvise(address, bytes));
    [hipStreamAttachMemAsync](stream: Stream, address: u64, bytes: usize)
        => on(stream, || hipMemAdvise(address, bytes));

    [hipMemcpy hipMemcpy_spt](to: Host, from: Host, bytes: usize, way: u32) => copy(to, from, bytes, way, None);
    [hipMemcpyAsync hipMemcpyAsync_spt](to: Host, from: Host, bytes: usize, way: u32, stream: Stream)
        => copy(to, from, bytes, way, Some(stream));
    [hipMemcpyWithStream](to: Host, from: Host, bytes: usize, way: u32, stream: Stream)
        => on(stream, || copy(to, from, bytes, way, None));
    [hipMemcpyHtoD hipMemcpyDtoH hipMemcpyDtoD](to: Host, from: Host, bytes: usize)
        => copy(to, from, bytes, ANY_DIRECTION, None);
    [hipMemcpyHtoDAsync hipMemcpyDtoHAsync
        hipMemcpyDtoDAsync](to: Host, from: Host, bytes: usize, stream: Stream)
        => copy(to, from, bytes, ANY_DIRECTION, Some(stream));
    [hipMemcpyPeer](to: Host, _: i32, from: Host, _: i32, bytes: usize)
        => copy(to, from, bytes, ANY_DIRECTION, None);
    [hipMemcpyPeerAsync](to: Host, _: i32, from: Host, _: i32, bytes: usize, stream: Stream)
        => copy(to, from, bytes, ANY_DIRECTION, Some(stream));
    [hipMemcpy2D hipMemcpy2D_spt](
        to: Host, to_pitch: usize, from: Host, from_pitch: usize, width: usize, height: usize, way: u32,
    ) => copy_rows((to, to_pitch), (from, from_pitch), [width, height], way, None);
    [hipMemcpy2DAsync hipMemcpy2DAsync_spt](
        to: Host, to_pitch: usize, from: Host, from_pitch: usize, width: usize, height: usize, way: u32,
        stream: Stream,
    ) => copy_rows((to, to_pitch), (from, from_pitch), [width, height], way, Some(stream));
    [hipMemcpy3D hipMemcpy3D_spt](copy: In<BoxCopy>) => copy_box(copy, None);
    [hipMemcpy3DAsync hipMemcpy3DAsync_spt](copy: In<BoxCopy>, stream: Stream) => copy_box(copy, Some(stream));
    [hipMemcpyToSymbol hipMemcpyToSymbol_spt](symbol: Host, from: Host, bytes: usize, offset: usize, way: u32)
        => copy_to_symbol(symbol, from, bytes, offset, way, None);
    [hipMemcpyToSymbolAsync hipMemcpyToSymbolAsync_spt](
        symbol: Host, from: Host, bytes: usize, offset: usize, way: u32, stream: Stream,
    ) => copy_to_symbol(symbol, from, bytes, offset, way, Some(stream));
    [hipMemcpyFromSymbol hipMemcpyFromSymbol_spt](to: Host, symbol: Host, bytes: usize, offset: usize, way: u32)
        => copy_from_symbol(to, symbol, bytes, offset, way, None);
    [hipMemcpyFromSymbolAsync hipMemcpyFromSymbolAsync_spt](
        to: Host, symbol: Host, bytes: usize, offset: usize, way: u32, stream: Stream,
    ) => copy_from_symbol(to, symbol, bytes, offset, way, Some(stream));

    [hipMemset hipMemset_spt hipMemsetD8](to: u64, value: u32, times: usize)
        => fill(to, &[value as u8], times, None);
    [hipMemsetAsync hipMemsetAsync_spt hipMemsetD8Async](to: u64, value: u32, times: usize, stream: Stream)
        => fill(to, &[value as u8], times, Some(stream));
    [hipMemsetD16](to: u64, value: u16, times: usize) => fill(to, &value.to_le_bytes(), times, None);
    [hipMemsetD16Async](to: u64, value: u16, times: usize, stream: Stream)
        => fill(to, &value.to_le_bytes(), times, Some(stream));
    [hipMemsetD32](to: u64, value: u32, times: usize) => fill(to, &value.to_le_bytes(), times, None);
    [hipMemsetD32Async](to: u64, value: u32, times: usize, stream: Stream)
        => fill(to, &value.to_le_bytes(), times, Some(stream));
    [hipMemset2D hipMemset2D_spt](to: u64, pitch: usize, value: u32, width: usize, height: usize)
        => fill_rows(to, pitch, value as u8, [width, height], None);
    [hipMemset2DAsync hipMemset2DAsync_spt](
        to: u64, pitch: usize, value: u32, width: usize, height: usize, stream: Stream,
    ) => fill_rows(to, pitch, value as u8, [width, height], Some(stream));
    [hipMemset3D hipMemset3D_spt](to: PitchedPointer, value: u32, size: Extent)
        => fill_box(to, value as u8, size, None);
    [hipMemset3DAsync hipMemset3DAsync_spt](to: PitchedPointer, value: u32, size: Extent, stream: Stream)
        => fill_box(to, value as u8, size, Some(stream));

    [__hipUnregisterFatBinary](module: usize) => hipModuleUnload(module);
    [__hipRegisterVar](module: usize, shadow: Host, host_name: Text, name: Text) => {
        __hipRegisterFunction(module, shadow, host_name, name);
        Code::Success
    };
    [hipModuleLoadDataEx](module: Out<usize>, image: Host) => hipModuleLoadData(module, image);
    [hipOccupancyMaxActiveBlocksPerMultiprocessorWithFlags
        hipModuleOccupancyMaxActiveBlocksPerMultiprocessor
        hipModuleOccupancyMaxActiveBlocksPerMultiprocessorWithFlags](
            blocks: Out<u32>, function: Host, threads: i32, shared_bytes: usize,
        ) => hipOccupancyMaxActiveBlocksPerMultiprocessor(blocks, function, threads, shared_bytes);
    [hipModuleOccupancyMaxPotentialBlockSize hipModuleOccupancyMaxPotentialBlockSizeWithFlags](
        blocks: Out<u32>, threads: Out<u32>, function: Host, shared_bytes: usize, limit: i32,
    ) => hipOccupancyMaxPotentialBlockSize(blocks, threads, function, shared_bytes, limit);

    [hipLaunchKernel hipLaunchKernel_spt](
        function: Host, blocks: Dim3, block: Dim3, pointers: In<Host>, shared_bytes: usize, stream: Stream,
    ) => hipExtLaunchKernel(function, blocks, block, pointers, shared_bytes, stream, Event::NONE, Event::NONE);
    [hipModuleLaunchKernel](
        function: Host, x: u32, y: u32, z: u32, width: u32, height: u32, depth: u32,
        shared_bytes: u32, stream: Stream, pointers: In<Host>, extra: In<Host>,
    ) => {
        let block = Dim3([width, height, depth]);
        let configuration = Configuration::new(Dim3([x, y, z]), block, shared_bytes as usize, stream);
        launch(function, configuration, Arguments { pointers, extra }, [Event::NONE; 2])
    };
    // These count work-items where the others count blocks. HIP 5 has them under C++'s names.
    [hipExtModuleLaunchKernel hipHccModuleLaunchKernel
        _Z24hipExtModuleLaunchKernelP18ihipModuleSymbol_tjjjjjjmP12ihipStream_tPPvS4_P11ihipEvent_tS6_j
        _Z24hipHccModuleLaunchKernelP18ihipModuleSymbol_tjjjjjjmP12ihipStream_tPPvS4_P11ihipEvent_tS6_](
            function: Host, x: u32, y: u32, z: u32, width: u32, height: u32, depth: u32,
            shared_bytes: usize, stream: Stream, pointers: In<Host>, extra: In<Host>,
            start: Event, stop: Event,
        ) => {
            let grid = [x, y, z].map(u64::from);
            let configuration = Configuration { grid, block: [width, height, depth], shared_bytes, stream };
            launch(function, configuration, Arguments { pointers, extra }, [start, stop])
        };
}
